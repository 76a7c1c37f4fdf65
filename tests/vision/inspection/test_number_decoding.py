"""The check digit and the vote, on made-up chances."""

import numpy as np
import pytest

from cranepilot.vision.inspection.code import ALPHABET, decode
from cranepilot.vision.inspection.number import Number, Reading
from cranepilot.vision.inspection.vote import Vote

NUMBER, NEXT, OTHER = "CSQU3054383", "CSQU3054399", "MSKU1234565"


def chances(text, **doubts):
    """`at5={"0": 0.6, "8": 0.4}` is a doubt about the sixth character, and `?` is one that cannot be seen."""
    rows = np.full((11, 37), 1e-6)
    for place, character in enumerate(text):
        for option, chance in doubts.get(f"at{place}", {character: 1}).items():
            rows[place, (ALPHABET + "?").index(option)] = chance
    return rows / rows.sum(axis=1, keepdims=True)


def test_a_plain_number_is_confirmed():
    decoded = decode(chances(NUMBER))
    assert (decoded.number, decoded.confirmed) == (NUMBER, True) and decoded.score > 0.98


def test_the_format_tells_letters_from_digits_that_look_alike():
    assert decode(chances("CSQU3O54383")).number == NUMBER
    assert decode(chances(NUMBER, at1={"5": 0.7, "S": 0.3})).confirmed


def test_the_check_digit_chooses_between_shapes_that_were_seen():
    decoded = decode(chances(NUMBER, at5={"8": 0.6, "0": 0.4}))
    assert (decoded.number, decoded.confirmed) == (NUMBER, True)


@pytest.mark.parametrize("place", range(11))
def test_a_hidden_character_is_never_worked_out_from_the_others(place):
    hidden = NUMBER[:place] + "?" + NUMBER[place + 1 :]
    decoded = decode(chances(hidden), {"CSQU"})
    assert (decoded.number, decoded.confirmed) == (hidden, False)


def test_a_misprint_is_given_as_it_was_seen():
    decoded = decode(chances("CSQU3054388", at10={"8": 0.99, "3": 0.01}), {"CSQU"})
    assert (decoded.number, decoded.confirmed) == ("CSQU3054388", False)


def test_a_smudge_that_could_be_any_digit_is_not_filled_in():
    assert not decode(chances(NUMBER, at6=dict.fromkeys("0123456789", 0.1))).confirmed


def test_letters_that_the_check_digit_cannot_tell_apart_stay_in_doubt_unless_one_owner_is_known():
    doubtful = chances(OTHER, at0={"M": 0.5, "W": 0.5})
    assert not decode(doubtful).confirmed
    assert decode(doubtful, {"MSKU"}).confirmed


def test_a_known_owner_does_not_replace_a_plain_unknown_one():
    decoded = decode(chances("WSKU1234565", at0={"W": 0.999, "M": 0.001}), {"MSKU"})
    assert (decoded.number, decoded.confirmed) == ("WSKU1234565", True)


@pytest.mark.parametrize("shapes", [{"X": 0.995, "K": 0.005}, {"X": 0.3, "A": 0.2, "B": 0.2, "C": 0.2, "K": 0.1}])
def test_a_known_owner_supplies_no_letter_that_was_not_seen(shapes):
    assert not decode(chances("MSXU9070323", at2=shapes), {"MSKU"}).confirmed


def voted(*frames, step_s=0.2):
    """Each frame is the texts in it, with spaces between them."""
    vote = Vote()
    for index, frame in enumerate(frames):
        seen = [Number(decode(chances(text)), np.array([0.0, 0, 100, 20])) for text in frame.split()]
        sure = tuple(own for own in seen if own.decoded.confirmed)
        vote.add(Reading(sure, tuple(own for own in seen if own not in sure)), index * step_s)
    verdict = vote.verdict()
    return [{own.best.number: own.frames for own in group} for group in (verdict.numbers, verdict.unconfirmed)]


def test_containers_that_pass_in_turn_are_all_reported_even_with_neighbouring_numbers():
    assert voted(*[NUMBER] * 9, *[NEXT] * 2, "", *[OTHER] * 3) == [{NUMBER: 9, OTHER: 3, NEXT: 2}, {}]


def test_a_stray_misread_is_outvoted():
    assert voted(NUMBER, NUMBER, NEXT, NUMBER, "CSQU30?4383", NUMBER) == [{NUMBER: 4}, {}]


def test_a_lone_lookalike_at_the_edge_of_a_passage_is_unconfirmed():
    assert voted(NEXT, *[NUMBER] * 4) == [{NUMBER: 4}, {NEXT: 1}]


def test_a_split_vote_confirms_neither():
    assert voted(NUMBER, NEXT, NUMBER, NEXT) == [{}, {NUMBER: 2, NEXT: 2}]


def test_neighbouring_numbers_in_one_frame_are_two_containers():
    assert voted(NUMBER, f"{NUMBER} {NEXT}", NUMBER, NUMBER) == [{NUMBER: 4, NEXT: 1}, {}]


def test_frames_that_each_hide_another_character_confirm_the_number_together():
    assert voted("CSQU?054383", "CSQU30?4383", "CSQU3054?83") == [{NUMBER: 3}, {}]
    assert voted("CSQU?054383", "CSQU?054383") == [{}, {"CSQU?054383": 2}]
    assert voted("CSQU?054383", "CSQU30?4383", step_s=10)[0] == {}


def test_two_half_read_containers_are_not_pooled_into_a_third():
    assert voted(*["CSQU305438?"] * 4, *["CSQU3?54910"] * 4)[0] == {}


def test_one_misread_frame_does_not_spoil_a_pool():
    assert voted(*["CSQU?054383"] * 4, "CSQU?054388", *["CSQU30?4383"] * 4)[0] == {NUMBER: 9}


def test_one_lucky_frame_does_not_confirm_a_misprint():
    assert voted(*["CSQU3054388"] * 3, NUMBER, *["CSQU3054388"] * 3)[0] == {}


def test_a_container_that_comes_back_is_listed_once():
    assert voted(NUMBER, OTHER, NUMBER, step_s=10) == [{NUMBER: 2, OTHER: 1}, {}]
