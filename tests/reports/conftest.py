import pytest

from analysis.findings import LESION_KINDS
from tests.support.assessments import assessed, followed, photo, ungradable


@pytest.fixture(scope="session")
def diseased():
    return photo("L", LESION_KINDS, grade=2)


@pytest.fixture(scope="session")
def progressing(diseased):
    """A left eye with every kind of finding and change, beside an ungradable right eye."""
    prior = assessed(("L", photo("L", ["haemorrhage"] * 6, grade=2)), date="2023-03-10")
    right = "R", ungradable(photo("R"))
    return followed(prior, diseased, right, new=[0], persistent=[1], resolved=[4], unsettled=[5])
