"""Tables in, tables and figures out. No database and no web."""

from crowdtrial.analysis.importing.importer import Imported, import_table
from crowdtrial.analysis.load import read_tables, tables_from
from crowdtrial.analysis.pipeline import Analysis, analyze
from crowdtrial.analysis.power import SampleSize, sample_size, sample_sizes_from_pilot, system_sample_size
from crowdtrial.analysis.screening import screen
from crowdtrial.analysis.tables.model import Tables

__all__ = [
    "Analysis",
    "Imported",
    "SampleSize",
    "Tables",
    "analyze",
    "import_table",
    "read_tables",
    "sample_size",
    "sample_sizes_from_pilot",
    "screen",
    "system_sample_size",
    "tables_from",
]
