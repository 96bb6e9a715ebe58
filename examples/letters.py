"""Outside work, as a job."""

from dataclasses import dataclass

from django.core.mail import EmailMessage

from actors import Attempt, Job


@dataclass(frozen=True)
class SendLetter(Job):
    to: str
    subject: str

    def run(self, attempt: Attempt) -> str:
        message_id = f"<{attempt.idempotency_key}@example.com>"
        EmailMessage(self.subject, to=[f"{self.to}@example.com"], headers={"Message-ID": message_id}).send()
        return message_id
