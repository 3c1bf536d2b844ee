"""NIfTI, NRRD and MetaImage, read so that a damaged file or a doubtful header is noticed."""
