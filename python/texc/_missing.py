"""What to say where the system lacks a library that the wheel was built against."""

import re


def explained(error: ImportError) -> ImportError:
    found = re.search(r"(lib[\w+-]+)\.so\.(\d+)[.\d]*: cannot open shared object", str(error))
    if found is None or found[1] == "libtexc":
        return error
    # Debian names a library's package after its file.
    name, version = found[1].lower().replace("_", "-"), found[2]
    package = "zlib1g" if name == "libz" else f"{name}{'-' * name[-1].isdigit()}{version}"
    return ImportError(
        f"texc needs a library that this system lacks ({error}). "
        f"On Debian or Ubuntu: apt install {package}"
    )
