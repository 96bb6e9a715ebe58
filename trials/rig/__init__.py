"""What a trial starts: servers, Orderkeep's processes and receivers, in one temporary folder and on 127.0.0.1."""
