"""The order of the faults, and how long work takes to resume after each."""

import math
import random
import resource
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import httpx2
from sqlalchemy import func, select
from sqlalchemy.exc import SQLAlchemyError

from benchmarks.faults import audit
from benchmarks.faults.peers import CONSOLE_PORT, NODE_PORT, SENDERS, Cameras, Pacs, Ris
from benchmarks.faults.site import Site
from dicom_node.demo.processes import is_listening
from dicom_node.ledger.jobs import holder_name
from dicom_node.ledger.tables import DeliveryRow, InstanceRow, JobRow, RevisionRow

_PATIENCE_SECONDS = 900
_BACKLOG = 6  # jobs left when the next studies are sent, so that the node is seldom idle


@dataclass(frozen=True)
class _Snapshot:
    steps: int = 0
    """Photographs examined, revisions issued and published, and deliveries made."""
    jobs: Sequence[JobRow] = ()


@dataclass
class _Recovery:
    fault: str
    began: float
    has_resumed: Callable[[], bool]
    seconds: float | None = None


class _Run:
    def __init__(self, site: Site, cameras: Cameras, pacs: Pacs, rng: random.Random) -> None:
        self.site, self.cameras, self.pacs, self.rng = site, cameras, pacs, rng
        self.now, self.mid_job = _Snapshot(), 0
        self.recoveries: list[_Recovery] = []

    def wait(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self._look() or not condition():
            if time.monotonic() > deadline:
                raise TimeoutError(f"Stuck, waiting for {what}: {[(j.kind, j.error) for j in self.now.jobs]}")
            time.sleep(1)

    def is_idle(self) -> bool:
        return not self.cameras.busy and not self.now.jobs

    def kill(self, victim: str) -> None:
        time.sleep(self.rng.uniform(0, 2))
        name = self.rng.choice(self.site.workers) if "worker" in victim else victim
        dead = list(map(holder_name, self.site.kill(name, child_only=victim == "worker")))
        self._look()
        self.mid_job += any(job.holder in dead for job in self.now.jobs)
        self._expect_work(victim, dead)

    def stop_pacs(self) -> None:
        self.pacs.stop()
        self.cameras.release()
        self.wait(lambda: any(job.kind == "deliver" and job.error for job in self.now.jobs), "a failed delivery")
        self.pacs.start()
        delivered = len(self.pacs.copies)
        self.recoveries.append(_Recovery("PACS outage", time.monotonic(), lambda: len(self.pacs.copies) > delivered))

    def flush_broker(self) -> None:
        self.cameras.release()
        self.wait(lambda: sum(job.rung_at > 0 for job in self.now.jobs) > 1 or self.is_idle(), "messages to flush")
        self.site.flush_broker()
        self._expect_work("flushed broker")

    def fill_disk(self) -> None:
        ballast, refusals = self.site.fill_disk(), self.cameras.refusals
        self.cameras.release()
        self.wait(lambda: self.cameras.refusals >= refusals + 2 * SENDERS, "the cameras to be refused")
        ballast.unlink()
        self._expect_work("full disk")

    def record_metrics(self) -> None:
        with (self.site.folder / "metrics.txt").open("a") as record:
            record.write(httpx2.get(f"http://127.0.0.1:{CONSOLE_PORT}/metrics", timeout=300, trust_env=False).text)

    def _expect_work(self, fault: str, dead: Sequence[str] = ()) -> None:
        """Work has resumed once photographs are taken, a further step is done, and no job is left with the dead."""
        steps = self.now.steps

        def is_moving() -> bool:
            return (self.now.steps > steps or self.is_idle()) and is_listening(NODE_PORT)

        def has_resumed() -> bool:
            return all(job.holder not in dead for job in self.now.jobs) and is_moving()

        self.recoveries.append(_Recovery(fault, time.monotonic(), has_resumed))
        self.wait(is_moving, f"work after the fault: {fault}")

    def _look(self) -> bool:
        """True if the ledger could not be read."""
        self.site.revive()
        self.site.record_embedded_messages()
        counts = (
            select(func.count()).where(InstanceRow.state != "received"),
            select(func.count(RevisionRow.id)),
            select(func.count()).where(RevisionRow.published),
            select(func.count(DeliveryRow.delivered_at)),
        )
        with suppress(SQLAlchemyError), self.site.node.ledger.reading() as session:
            steps = sum(session.scalar(count) or 0 for count in counts)
            self.now = _Snapshot(steps, session.scalars(select(JobRow)).all())
            for recovery in self.recoveries:
                if recovery.seconds is None and recovery.has_resumed():
                    recovery.seconds = time.monotonic() - recovery.began
            return False
        return True


def run(folder: Path, layout: str, studies: int, kills: int, seed: int) -> list[str]:
    """Returns what went wrong."""
    (folder / "sent").mkdir(parents=True)
    rng, began, pacs, ris = random.Random(seed), time.monotonic(), Pacs(), Ris()
    victims = ["worker", "receiver", "worker service", *(["redis"] if layout != "embedded" else [])]
    plan = rng.sample(list(islice(cycle(victims), kills)), kills)
    with Site(folder, layout) as site:
        cameras = Cameras(folder / "sent", studies)
        site.callback(cameras.close)
        site.callback(pacs.stop)
        pacs.start()
        site.open()
        this = _Run(site, cameras, pacs, rng)
        this.wait(lambda: is_listening(NODE_PORT) and is_listening(CONSOLE_PORT), "the node to start")
        outages = [this.stop_pacs, this.flush_broker, this.fill_disk]
        bursts = math.ceil(studies / SENDERS)
        during = dict(zip(rng.sample(range(bursts), len(outages)), outages, strict=True))
        for burst in range(bursts):
            during.get(burst, cameras.release)()
            for victim in plan[burst * kills // bursts : (burst + 1) * kills // bursts]:
                this.kill(victim)
            this.wait(lambda: not cameras.busy and len(this.now.jobs) <= _BACKLOG, "the backlog to shrink")
            this.record_metrics()
        this.wait(this.is_idle, "the last study")
        with site.node.ledger.reading() as session:
            findings = [*audit.lost_photographs(site, session, cameras), *audit.leaks(site)]
            findings += audit.wrong_results(session, cameras, pacs, ris)
        _print_summary(this, plan, ris)
    cpu = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime + time.process_time()
    print(f"{layout}, seed {seed}: {time.monotonic() - began:.0f} s; at least {cpu:.0f} CPU s")
    return findings


def _print_summary(this: _Run, plan: list[str], ris: Ris) -> None:
    cameras, copies = this.cameras, this.pacs.copies
    print(f"{cameras.released} studies, {len(cameras.acknowledged)} photographs, {cameras.refusals} sends repeated")
    print(f"Kills: {dict(Counter(plan))}; {this.mid_job} of them in the middle of a job")
    print(f"PACS: {len(copies)} objects, {sum(len(each) - 1 for each in copies.values())} repeated byte for byte")
    print(f"RIS: {sum(map(len, ris.messages.values()))} messages. Broker: {len(audit.broker_bodies(this.site))} read")
    for fault in dict.fromkeys(recovery.fault for recovery in this.recoveries):
        seconds = [
            math.inf if recovery.seconds is None else recovery.seconds
            for recovery in this.recoveries
            if recovery.fault == fault
        ]
        print(f"Resumed after {fault}: median {median(seconds):.0f} s, longest {max(seconds):.0f} s, n={len(seconds)}")
