from railsift.core.outputs import staged


def test_a_replaced_file_keeps_its_permissions_and_its_link(tmp_path):
    (file := tmp_path / "private.csv").touch(0o600)
    (link := tmp_path / "latest.csv").symlink_to(file)
    with staged(link) as (draft,):
        draft.write_text("new")
    assert (link.is_symlink(), file.read_text()) == (True, "new")
    assert file.stat().st_mode & 0o777 == 0o600
