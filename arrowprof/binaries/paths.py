"""What the path of a mapped file tells."""


def file_name(recorded_path: str) -> str:
    return recorded_path.removesuffix(" (deleted)").rpartition("/")[2]


def is_library(recorded_path: str) -> bool:
    return "so" in file_name(recorded_path).split(".")[1:]
