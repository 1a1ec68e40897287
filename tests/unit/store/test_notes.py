from rundebug.core.store.notes import Notes

PATH, FACT, SECRET = "/home/kim/sessions/a\udcff.jsonl", "in /srv/billing", b"secret"


def rows(secret=SECRET):
    notes = Notes()
    notes.put(PATH, [FACT])
    return dict(notes.changes(secret))


def test_a_note_tells_only_whether_something_was_noted():
    notes = Notes(SECRET, rows())
    assert notes.get(PATH).digests == {notes.digest(FACT)}
    assert notes.get(PATH + "x") is None
    assert not any(word in b"".join([*rows(), *rows().values()]) for word in (b"kim", b"billing"))


def test_two_stores_share_no_digest():
    assert Notes(b"another", rows()).get(PATH) is None
    assert list(rows().values()) != list(rows(b"another").values())


def test_a_damaged_note_counts_as_none():
    assert Notes(SECRET, {key: note[:-1] for key, note in rows().items()}).get(PATH) is None


def test_an_equal_note_is_no_change():
    notes = Notes(SECRET, rows())
    notes.put(PATH, [FACT])
    assert not notes.has_changed
