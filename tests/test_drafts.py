from session_recall.drafts import put_in_place


def test_a_file_that_is_being_read_is_replaced_once_the_reader_has_gone(tmp_path, monkeypatch):
    draft, file = tmp_path / "draft", tmp_path / "file"
    draft.write_text("new"), file.write_text("old")
    with file.open() as reader:
        monkeypatch.setattr("time.sleep", lambda _: reader.close())
        put_in_place(draft, file)
    assert (file.read_text(), draft.exists()) == ("new", False)
