"""A minimal HTTP client. It shares the cores with the server, so it must cost next to nothing."""

import asyncio
import json
import re
import time
from collections.abc import Iterable


def request(path: str, body: object = None) -> bytes:
    if body is None:
        return f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode()
    content = json.dumps(body).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content


async def read_reply(reader: asyncio.StreamReader) -> tuple[int, bytes]:
    head = await reader.readuntil(b"\r\n\r\n")
    status = int(head[9:12])
    if length := re.search(rb"(?i)content-length: (\d+)", head):
        return status, await reader.readexactly(int(length[1]))
    body = b""
    while chunk := (await reader.readexactly(int(await reader.readline(), 16) + 2))[:-2]:
        body += chunk
    return status, body


async def send_all(
    port: int, requests: Iterable[bytes], clients: int
) -> list[tuple[int, bytes, float]]:
    """Each reply's status, body and seconds, over this many kept-alive connections."""
    waiting, replies = iter(requests), []

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for message in waiting:
            started = time.perf_counter()
            writer.write(message)
            replies.append((*await read_reply(reader), time.perf_counter() - started))
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return replies
