"""One way to commit a folder of results, on disk and on object stores.

run.json comes first, and says whose the folder is. Nothing that a run writes touches the files of
an earlier result. manifest.json comes last and is the commit: readers follow it, and older files
go only after it.
"""
