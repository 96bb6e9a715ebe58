"""A mail server and a webhook endpoint that take everything, at as little cost as can be. Arguments: their ports."""

import asyncio
import re
import sys
from asyncio import StreamReader, StreamWriter
from contextlib import closing, suppress


async def take_mail(reader: StreamReader, writer: StreamWriter) -> None:
    with closing(writer), suppress(ConnectionError, EOFError):
        writer.write(b"220 ready\r\n")
        while line := (await reader.readline()).upper():
            if line == b"DATA\r\n":
                writer.write(b"354 go on\r\n")
                await reader.readuntil(b"\r\n.\r\n")
            writer.write(b"221 bye\r\n" if line == b"QUIT\r\n" else b"250 ok\r\n")


async def take_webhooks(reader: StreamReader, writer: StreamWriter) -> None:
    with closing(writer), suppress(ConnectionError, EOFError):
        while head := await reader.readuntil(b"\r\n\r\n"):
            await reader.readexactly(int(re.findall(rb"(?i)content-length: (\d+)", head)[0]))
            writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")


async def main(mail_port: str, webhook_port: str) -> None:
    await asyncio.start_server(take_mail, "127.0.0.1", int(mail_port))
    await (await asyncio.start_server(take_webhooks, "127.0.0.1", int(webhook_port))).serve_forever()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
