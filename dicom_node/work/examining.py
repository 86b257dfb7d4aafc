"""The job that examines one photograph."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from mmap import ACCESS_READ, MADV_DONTNEED, mmap
from pathlib import Path

from sqlalchemy import select

from analysis import (
    Dirt,
    Photo,
    dump_photo,
    examine,
    find_dirt,
    load_photo,
    method_version,
    without_dirt,
    witnesses_among,
)
from dicom_node.intake.pixels import Unusable, read_dicom_pixels, same_pixels
from dicom_node.ledger import jobs
from dicom_node.ledger.jobs import Lease
from dicom_node.ledger.tables import InstanceRow, State, StudyRow
from dicom_node.node import Node

log = logging.getLogger(__name__)

_LOOK_BACK = 200  # photographs of one camera


def examine_instance(node: Node, lease: Lease) -> None:
    with node.ledger.reading() as session:
        instance = session.get_one(InstanceRow, lease.subject)
        same_uid = select(InstanceRow).where(InstanceRow.study_id == instance.study_id, InstanceRow.uid == instance.uid)
        firsts = session.scalars(
            same_uid.where(InstanceRow.id < instance.id, InstanceRow.state.in_(["received", "examined", "withdrawn"]))
        ).all()
    try:
        rgb = read_dicom_pixels(node.store.original(instance.key))
    except Unusable as unusable:
        return _settle(node, lease, unusable.problem)
    for first in firsts:
        try:
            same = not first.removed_at and same_pixels(rgb, read_dicom_pixels(node.store.original(first.key)))
        except Unusable:
            continue  # this is the good copy of a damaged one
        if same and first.source.eye == instance.source.eye:
            return _settle(node, lease, "duplicate")
        if first.state != "withdrawn":  # otherwise this is its correction
            return _settle(node, lease, "uid_clash")
    photo = examine(rgb, node.settings.method)
    dirt = find_dirt(photo, _witnesses(node, instance, photo.version))
    _keep(node, instance.key, without_dirt(photo, dirt))
    return _settle(node, lease, "examined", dirt)


def _witnesses(node: Node, instance: InstanceRow, version: str) -> Iterator[Photo]:
    """The camera's latest photographs of other patients, as far as their findings are at hand."""
    earlier = (
        select(StudyRow.issuer, StudyRow.patient_id, StudyRow.id, InstanceRow.key)
        .join(InstanceRow.study)
        .where(InstanceRow.camera == instance.camera, InstanceRow.id <= instance.id)
        .where((InstanceRow.state == "examined") | (InstanceRow.id == instance.id))
    )
    with node.ledger.reading() as session:
        rows = session.execute(earlier.order_by(InstanceRow.id.desc()).limit(_LOOK_BACK))
        (patient, _), *others = [((issuer, patient_id or study), key) for issuer, patient_id, study, key in rows]
    for key in witnesses_among(others, patient):
        with suppress(FileNotFoundError, ValueError):
            yield read_findings(node.store.findings(key, version))


def give_up_examining(node: Node, lease: Lease) -> None:
    _settle(node, lease, "failed")


def photo_of(node: Node, key: str, version: str | None = None) -> Photo:
    """As the models of `version` saw it if that is held, else as today's do: an upgrade must not read as disease."""
    for wanted in filter(None, (version, method_version(node.settings.method))):
        try:
            return read_findings(node.store.findings(key, wanted))
        except FileNotFoundError:
            continue
        except ValueError as error:
            log.warning("A photograph is examined again: %s", error)
    with node.ledger.reading() as session:
        dirt = session.scalar(select(InstanceRow.dirt).where(InstanceRow.key == key)) or ()
    photo = without_dirt(examine(read_dicom_pixels(node.store.original(key)), node.settings.method), dirt)
    with suppress(OSError):  # keeping it only saves time
        _keep(node, key, photo)
    return photo


def read_findings(path: Path) -> Photo:
    """Mapped, so that a study of many photographs holds in memory only the parts that it looks at."""
    with path.open("rb") as file:
        mapped = mmap(file.fileno(), 0, access=ACCESS_READ)
    photo = load_photo(mapped)
    mapped.madvise(MADV_DONTNEED)  # the kernel maps megabytes around each page that was read
    return photo


def _keep(node: Node, key: str, photo: Photo) -> None:
    node.store.write(node.store.findings(key, photo.version), dump_photo(photo))


def _settle(node: Node, lease: Lease, state: State, dirt: tuple[Dirt, ...] = ()) -> None:
    with node.ledger.writing() as session:
        jobs.finish(session, lease)
        instance = session.get_one(InstanceRow, lease.subject)
        if instance.state != "withdrawn":
            instance.state, instance.dirt = state, dirt
        jobs.schedule(session, "report", instance.study_id, instance.study.quiet_at)
    log.info("Examined", extra={"object": instance.id, "study": instance.study_id, "state": state})
