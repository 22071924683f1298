import json
from datetime import UTC, datetime

from farmcam.store.gallery import photos_of
from farmcam.store.schema import PairKind, coat_pairs
from tests.store.farm import row


def suggest(database, cow, other, kind=PairKind.SUGGESTION):
    pair = {"coat_id": cow.coat, "other_coat_id": other.coat, "kind": kind, "noted_at": datetime.now(UTC)}
    with database.write() as connection:
        connection.execute(coat_pairs.insert(), pair)


def gallery(database, cow):
    with database.read() as connection:
        return [photo.sighting_id for photo in photos_of(connection, cow.id)]


def test_naming_names_her_history_and_undo_takes_it_back(database, herd, visitor):
    page = visitor.press(visitor.open("/review"), "Name her", tag=" 0900 ")
    assert "To name 1" in page.text and "new to the herd" in page.text
    assert [row(database, seen).tag for seen in herd.stray.seen] == ["0900"] * 3
    page = visitor.press(page, "Undo")
    assert "To name 2" in page.text and row(database, herd.stray.seen[0]).tag is None


def test_a_stale_page_cannot_rename_a_cow_that_somebody_has_just_named(database, herd, visitor):
    page = visitor.open("/review")
    assert "new to the herd" not in visitor.press(page, "Name her", tag="412").text
    refused = visitor.press(page, "Name her", tag="777")
    assert refused.status == 409 and "has become 0412" in refused.text
    assert row(database, herd.daisy.seen[0]).tag == "0412"


def test_confirming_reaches_her_gallery(database, herd, visitor):
    page = visitor.press(visitor.open("/review?show=unsure"), "Yes, it is her")
    assert row(database, herd.unsure).tag == "0777" and herd.unsure in gallery(database, herd.bella)
    assert "Nothing unsure" in page.text


def test_not_her_sticks_and_keeps_the_guess(database, herd, visitor):
    asked = visitor.open("/review?show=unsure")
    assert "Nothing unsure" in visitor.press(asked, "Not her").text
    page = visitor.open(f"/sightings/{herd.unsure}")
    assert "Who is this?" in page.text and "0777, not sure" in page.text
    page = visitor.press(page, "Name", tag="0412")
    assert "0777, not sure" in page.text and row(database, herd.unsure).tag == "0412"
    assert visitor.press(asked, "Not her").status == 409


def test_a_suggestion_is_merged_or_put_to_rest(database, herd, visitor):
    suggest(database, herd.stray, herd.daisy)
    page = visitor.press(visitor.open("/review?show=same"), "Same cow")
    assert row(database, herd.stray.seen[0]).tag == "0412" and "No doubles" in page.text
    assert visitor.open(f"/cows/{herd.stray.id}").url.path == f"/cows/{herd.daisy.id}"
    page = visitor.press(visitor.press(page, "Undo"), "Different cows")
    assert row(database, herd.stray.seen[0]).tag is None and "No doubles" in page.text


def test_lookalikes_are_listed(database, herd, visitor):
    suggest(database, herd.bella, herd.daisy, PairKind.LOOKALIKE)
    assert "Hard to tell 1" in visitor.open("/review?show=alike").text
    assert "Hard to tell from 0777" in visitor.open(f"/cows/{herd.daisy.id}").text


def test_split_moves_only_the_ticked_photos(database, herd, visitor):
    page = visitor.open(f"/cows/{herd.daisy.id}/split")
    assert "Tick the photos" in visitor.press(page, "another animal").text
    assert visitor.press(page, "another animal", sighting_id=herd.bella.seen).status == 409
    assert row(database, herd.bella.seen[0]).tag == "0777"
    page = visitor.press(page, "another animal", sighting_id=herd.daisy.seen[:2])
    assert [row(database, seen).tag for seen in herd.daisy.seen] == [None, None, "0412"]
    assert visitor.press(page, "Undo").url.path == f"/cows/{herd.daisy.id}"
    assert [row(database, seen).tag for seen in herd.daisy.seen] == ["0412"] * 3


def test_dismissing_and_removing_a_photo_can_be_undone(database, herd, visitor):
    visitor.press(visitor.open("/review"), "Not a cow")
    visitor.press(visitor.open(f"/cows/{herd.daisy.id}"), "Remove")
    assert row(database, herd.stray.seen[0]).cow_id is None and gallery(database, herd.daisy) == []
    visitor.press(visitor.press(visitor.open("/changes"), "Undo"), "Undo")
    assert (
        row(database, herd.stray.seen[0]).cow_id == herd.stray.id and len(gallery(database, herd.daisy)) == 1
    )


def test_a_bad_tag_changes_nothing(herd, visitor):
    page = visitor.open("/review")
    for tag in ("", "  ", "x" * 65, "a\x00b"):
        assert "cannot be a tag" in visitor.press(page, "Name her", tag=tag).text
    assert visitor.get("/api/v1/corrections").json()["items"] == []


def test_the_command_line_makes_the_same_corrections(home, database, herd, visitor, farmcam):
    def correct(*arguments, **options):
        return farmcam("correct", *arguments, "--home", home.root, **options)

    assert f"'#{herd.stray.id}'" in correct("name", herd.stray.id, "0900", check=False).stderr
    assert "correct undo 1" in correct("name", f"#{herd.stray.id}", "0900").stdout
    correct("confirm", herd.unsure)
    correct("not-her", herd.daisy.seen[0])
    new_id = json.loads(correct("split", herd.daisy.seen[1], "--json").stdout)["cow_id"]
    correct("merge", "777", f"#{new_id}")
    checked = (herd.stray.seen[0], herd.unsure, *herd.daisy.seen)
    assert [row(database, seen).tag for seen in checked] == ["0900", "0777", None, "0777", "0412"]
    correct("undo")
    assert row(database, herd.daisy.seen[1]).cow_id == new_id
    visitor.press(visitor.open("/changes"), "Undo", "/changes/1/")
    listed = [json.loads(line) for line in correct("history", "--json").stdout.splitlines()]
    assert [made["kind"] for made in listed if made["undone"]] == ["merge", "name"]
