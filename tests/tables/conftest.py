import pytest
import xlsxwriter

import optkit as ok


@pytest.fixture
def load(tmp_path):
    """Read texts as the files a.csv, b.csv, or by name, and keep the reader's notes in `load.notes`."""

    def read(family, *texts, named=(), **settings):
        files = {f"{letter}.csv": text for letter, text in zip("abc", texts)} | dict(named)
        for name, text in files.items():
            if isinstance(text, str):
                (tmp_path / name).write_text(text, encoding="utf-8")
                continue
            with xlsxwriter.Workbook(tmp_path / name) as book:
                for title, rows in text.items():
                    sheet = book.add_worksheet(title)
                    for line, row in enumerate(rows):
                        sheet.write_row(line, 0, row)
        source = ok.family(family).source([tmp_path / name for name in files], settings)
        instance = ok.family(family).read(source)
        read.notes = "\n".join(source.notes)
        return instance

    return read
