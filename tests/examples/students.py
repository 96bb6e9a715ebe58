"""One of the racing processes. Each student named in the arguments books twice, from a thread of their own."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import django

if __name__ == "__main__":
    django.setup()
    from examples.roster import Book, ClassFull, Roster

    def book(student):
        try:
            return [Roster.ref("yoga", initial={"capacity": 30}).ask(Book(student), 60) for _ in range(2)]
        except ClassFull:
            return "full"

    print("ready", flush=True)
    input()
    with ThreadPoolExecutor(50) as threads:
        print(json.dumps(dict(zip(sys.argv[1:], threads.map(book, sys.argv[1:]), strict=True))))
