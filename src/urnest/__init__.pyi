from .errors import DataError as DataError
from .tables.reading import read_table as read_table
