"""Items as CSV, with a column for every field."""

import csv
import io
import json
import sys
import tempfile
from collections.abc import Iterable
from typing import IO, Any, cast

from scrapy.exporters import CsvItemExporter

from squicrawl.exports import as_cell
from squicrawl.extensions.output.existing import csv_form
from squicrawl.extensions.output.file import OutputFile


class CsvExporter(CsvItemExporter):
    """Scrapy's exporter takes its columns from the first item, and drops other fields. This one adds a column.

    A local file is then written again with the wider heading, and one that exists keeps its own columns and form.
    Any other destination gets its rows at the end, unless the fields are given.
    """

    def __init__(self, file: IO[bytes], **options: Any) -> None:
        self._destination = file
        self._rows = file
        is_local = isinstance(file, OutputFile) and file.seekable()
        if not is_local and not options.get("fields_to_export"):
            self._rows = tempfile.TemporaryFile()  # noqa: SIM115
        super().__init__(cast(io.BytesIO, self._rows), **options)
        self._heading: list[str] = []
        self._column_by_field: dict[str, int] = {}
        if isinstance(file, OutputFile) and file.has_content and self.include_headers_line:
            with file.deferring_errors():
                self._adopt_form_of(file)

    def export_item(self, item: Any) -> None:
        values = dict(self.get_serialized_fields(item, default_value="", include_empty=True))
        if not values.keys() <= self._column_by_field.keys():
            self._add_columns(values)
        row = [""] * len(self._heading)
        for field, value in values.items():
            row[self._column_by_field[field]] = value.decode(self._encoding) if isinstance(value, bytes) else value
        self.csv_writer.writerow(row)

    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        if isinstance(value, dict):
            value = json.dumps(value, ensure_ascii=False, default=str)
        return as_cell(super().serialize_field(field, name, value))

    def finish_exporting(self) -> None:
        super().finish_exporting()
        if self._rows is not self._destination:
            with self._rows:
                self._rows.seek(0)
                self._widen(self._rows, self._destination)

    @property
    def _encoding(self) -> str:
        return self.encoding or "utf-8"

    def _adopt_form_of(self, file: OutputFile) -> None:
        usual = self.csv_writer.dialect
        form = csv_form(file.path, self._encoding, usual.delimiter)
        self._heading = form.heading
        self.csv_writer = csv.writer(self.stream, usual, delimiter=form.delimiter, lineterminator=form.line_end)
        self.stream.write(form.missing_end)

    def _add_columns(self, fields: Iterable[str]) -> None:
        """A column that the user has renamed from `url` to `URL` is still that field's."""
        width = len(self._heading)
        for field in fields:
            if field not in self._column_by_field:
                self._column_by_field[field] = self._find_or_add_column(field)
        if not width and self.include_headers_line:
            self.csv_writer.writerow(self._heading)
        elif 0 < width < len(self._heading) and isinstance(self._rows, OutputFile):
            self._rows.rewrite = self._widen

    def _find_or_add_column(self, field: str) -> int:
        if field in self._heading:
            return self._heading.index(field)
        for column, name in enumerate(self._heading):
            if name.strip().lower() == str(field).lower() and column not in self._column_by_field.values():
                return column
        self._heading.append(field)
        return len(self._heading) - 1

    def _widen(self, source: IO[bytes], target: IO[bytes]) -> None:
        """Copy the rows, with the current heading and a cell for each of its columns."""
        csv.field_size_limit(sys.maxsize)
        reading = io.TextIOWrapper(source, self._encoding, newline="")
        writing = io.TextIOWrapper(target, self._encoding, newline="", write_through=True)
        writer = csv.writer(writing, self.csv_writer.dialect)
        if self.include_headers_line and (old_heading := reading.readline()):
            if old_heading.startswith("\ufeff"):  # by which Excel knows UTF-8
                writing.write("\ufeff")
            writer.writerow(self._heading)
        for row in csv.reader(reading, self.csv_writer.dialect):
            writer.writerow(row + [""] * (len(self._heading) - len(row)))
        reading.detach()
        writing.detach()
