"""Sending one HL7 message over MLLP."""

import asyncio
import re
from contextlib import closing

import hl7
from hl7.mllp import InvalidBlockError, open_hl7_connection

from dicom_node.messaging.negative_ack import NegativeAck, quoted

_ACCEPTED = "AA", "CA"
# Whether each faults the message itself. AR and CE also mean that the receiver cannot take anything just now.
_REFUSED = {"AE": True, "CR": True, "AR": False, "CE": False}
_LONGEST_ANSWER = 2**20  # bytes


def send_oru(host: str, port: int, message: bytes, timeout: float = 30) -> NegativeAck | None:
    """None only if the receiver acknowledged this very message. Raises OSError if it is down or silent."""
    try:
        answer = asyncio.run(asyncio.wait_for(_exchange(host, port, message), timeout))
    except TimeoutError:
        raise TimeoutError(f"the HL7 receiver did not answer in {timeout:g} s") from None
    except asyncio.IncompleteReadError:
        raise ConnectionError("the HL7 receiver closed the connection without an acknowledgement") from None
    except InvalidBlockError, ValueError:
        return NegativeAck("the answer is not one MLLP block")
    return _judge(answer, control_id=str(hl7.parse(message.partition(b"\r")[0].decode())["MSH.10"]))


async def _exchange(host: str, port: int, message: bytes) -> bytes:
    reader, writer = await open_hl7_connection(host, port, limit=_LONGEST_ANSWER)
    with closing(writer):
        writer.writeblock(message)
        await writer.drain()
        return bytes(await reader.readblock())


def _judge(answer: bytes, control_id: str) -> NegativeAck | None:
    text = re.sub(r"[\r\n]+", "\r", answer.decode(errors="replace")).strip()  # some end segments with line feeds
    try:
        acknowledgement = hl7.parse(text)
        code, acknowledged = (str(acknowledgement[f"MSA.{field}"]).strip() for field in (1, 2))
    except Exception:  # the library raises whatever its slicing happens to
        return NegativeAck("the answer is not an HL7 acknowledgement", quoted(text))
    detail = quoted(" ".join(segment for segment in text.split("\r") if segment.startswith(("MSA", "ERR"))))
    # A receiver that could not parse the message cannot name it.
    if acknowledged != control_id and (acknowledged or code not in _REFUSED):
        return NegativeAck("the acknowledgement is for another message", detail)
    if code in _ACCEPTED:
        return None
    if code in _REFUSED:
        return NegativeAck(f"the receiver answered {code}", detail, permanent=_REFUSED[code])
    return NegativeAck("the acknowledgement has an unknown code", detail)
