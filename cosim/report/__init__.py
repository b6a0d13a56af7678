"""report.html: a run or a study as one page that needs no other file and no network."""
