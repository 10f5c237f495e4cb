"""Tables as people save them, in delimited text or workbooks, read into columns."""
