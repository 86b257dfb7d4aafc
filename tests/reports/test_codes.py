from pydicom.sr.codedict import codes as dictionary
from pydicom.sr.coding import Code

from reports import codes


def of_scheme(scheme):
    named = [value for name, value in vars(codes).items() if name.isupper()]
    every = [code for value in named for code in (value.values() if isinstance(value, dict) else [value])]
    return [code for code in every if isinstance(code, Code) and code.scheme_designator == scheme]


def verhoeff(digits):
    check = 0
    for position, digit in enumerate(map(int, reversed(digits))):
        for _ in range(position % 8):
            digit = (1, 5, 7, 6, 2, 8, 3, 0, 9, 4)[digit]
        check = (check + (digit if check < 5 else -digit)) % 5 + 5 * ((check < 5) != (digit < 5))
    return check == 0


def loinc_mod_10(code):
    """Luhn's sum, in which a letter counts as its distance from "0"."""
    body, check = code.split("-")
    values = [ord(character) - ord("0") for character in reversed(body)]
    total = sum(value if position % 2 else 2 * value - 9 * (value // 5) for position, value in enumerate(values))
    return -total % 10 == int(check)


def test_every_snomed_code_passes_its_check_digit():
    snomed = [code.value for code in of_scheme("SCT")]
    assert len(snomed) > 15
    assert [value for value in snomed if not verhoeff(value)] == []
    assert not verhoeff("25412001")


def test_every_loinc_code_passes_its_check_digit():
    loinc = [code.value for code in of_scheme("LN")]
    assert len(loinc) > 5
    assert [value for value in loinc if not loinc_mod_10(value)] == []
    assert not loinc_mod_10("18748-5")


def test_every_dicom_code_means_what_the_standard_says():
    known = {(code.value, code.meaning.lower()) for code in (getattr(dictionary.DCM, name) for name in _single_names())}
    unknown = {code.value for code in of_scheme("DCM") if (code.value, code.meaning.lower()) not in known}
    assert unknown <= {"131256", "131257", "131258"}  # the optic disc's, newer than pydicom's dictionary


def _single_names():
    return [name for name, meanings in dictionary.DCM._scheme_data.items() if len(meanings) == 1]


def test_private_codes_are_distinct_and_fit_older_readers():
    private = {(code.value, code.meaning) for code in of_scheme(codes.PRIVATE_SCHEME)}
    assert len({value for value, _ in private}) == len(private)
    assert [value for value, meaning in private if len(value) > 16 or len(meaning) > 64] == []
