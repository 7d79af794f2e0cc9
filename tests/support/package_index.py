"""One web server that is an index for every package manager. Each has the packages `dep1`, `dep2` and `dep3`."""

import base64
import hashlib
import io
import json
import subprocess
import tarfile
import zipfile
from pathlib import Path

from support.repositories import shell

NAMES = ("dep1", "dep2", "dep3")
MAVENS_OWN = Path("/usr/share/maven-repo")


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def tarred(files, compression="gz"):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, text in files.items():
            (entry := tarfile.TarInfo(name)).size = len(text)
            entry.mtime = 1_700_000_000
            archive.addfile(entry, io.BytesIO(text.encode()))
    return data.getvalue()


def pypi(name, url, scratch):
    about, file = f"{name}-1.0.dist-info", f"{name}-1.0-py3-none-any.whl"
    files = {f"{name}.py": "ANSWER = 42", f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"}
    files |= {f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n", f"{about}/RECORD": ""}
    return {f"/simple/{name}/": f'<a href="/{file}">{file}</a>', f"/{file}": zipped(files)}


def npm(name, url, scratch):
    about = {"name": name, "version": "1.0.0"}
    data = tarred({"package/package.json": json.dumps(about), "package/index.js": "exports.answer = 42"})
    path = f"/npm/{name}/-/{name}-1.0.0.tgz"
    about["dist"] = {
        "tarball": url + path,
        "integrity": f"sha512-{base64.b64encode(hashlib.sha512(data).digest()).decode()}",
    }
    listing = {
        "name": name,
        "dist-tags": {"latest": "1.0.0"},
        "versions": {"1.0.0": about},
        "time": {"1.0.0": "2020-01-01T00:00:00Z"},
    }
    return {f"/npm/{name}": json.dumps(listing), path: data}


def crates(name, url, scratch):
    manifest = f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "2021"\n'
    data = tarred({f"{name}-1.0.0/Cargo.toml": manifest, f"{name}-1.0.0/src/lib.rs": "pub const ANSWER: u8 = 42;"})
    entry = {"name": name, "vers": "1.0.0", "deps": [], "features": {}, "cksum": hashlib.sha256(data).hexdigest()}
    files = {
        "/crates/config.json": json.dumps({"dl": f"{url}/crates"}),
        f"/crates/de/{name[2:]}/{name}": json.dumps(entry),
    }
    return files | {f"/crates/{name}/1.0.0/download": data}


def go(name, url, scratch):
    module, at = f"example.org/{name}", f"/go/example.org/{name}/@v"
    files = {
        f"{module}@v1.0.0/go.mod": f"module {module}\n",
        f"{module}@v1.0.0/a.go": f"package {name}\nconst Answer = 42\n",
    }
    listed = {
        f"{at}/list": "v1.0.0",
        f"{at}/v1.0.0.info": '{"Version": "v1.0.0"}',
        f"{at}/v1.0.0.mod": f"module {module}\n",
    }
    return listed | {f"{at}/v1.0.0.zip": zipped(files)}


def maven(name, url, scratch):
    (source := scratch / f"{name}.java").write_text(
        f"public class {name} {{ public static int answer() {{ return 42; }} }}"
    )
    subprocess.run(["/usr/bin/javac", "--release", "11", source], check=True)
    pom = (
        f"<project><modelVersion>4.0.0</modelVersion><groupId>own</groupId><"
        f"artifactId>{name}</artifactId><version>1</version></project>"
    )
    at = f"/maven/own/{name}/1/{name}-1"
    # Debian's compiler plug-in imports this, and needs nothing of it.
    junit = (
        pom.replace(">own<", ">org.junit<")
        .replace(name, "junit-bom")
        .replace(">1</version>", ">debian</version><packaging>pom</packaging>")
    )
    return {
        "/maven/org/junit/junit-bom/debian/junit-bom-debian.pom": junit,
        f"{at}.pom": pom,
        f"{at}.jar": zipped({f"{name}.class": source.with_suffix(".class").read_bytes()}),
    }


def conda(name, url, scratch):
    files, listing = {}, {}
    for each in NAMES:
        about = {"name": each, "version": "1", "build": "0", "build_number": 0, "depends": [], "noarch": "generic"}
        data = tarred(
            {"info/index.json": json.dumps(about), "info/files": f"share/{each}\n", f"share/{each}": "42\n"}, "bz2"
        )
        files[f"/conda/noarch/{each}-1-0.tar.bz2"] = data
        listing[f"{each}-1-0.tar.bz2"] = about | {
            "subdir": "noarch",
            "size": len(data),
            "md5": hashlib.md5(data).hexdigest(),
        }
    return files | {"/conda/noarch/repodata.json": json.dumps({"packages": listing})}


def sources(name, url, scratch):
    library = {f"{name}/CMakeLists.txt": f"add_library({name} a.c)", f"{name}/a.c": "int answer(void) { return 42; }"}
    return {f"/{name}.tar.gz": tarred(library), f"/{name}.html": "<script>document.write(6 * 7)</script>"}


def hooks(name, url, scratch):
    (folder := scratch / name).mkdir()
    (folder / ".pre-commit-hooks.yaml").write_text(
        "[{id: say, name: say, entry: echo 42, language: system, pass_filenames: false}]"
    )
    shell(
        (
            "git init -q; git add -A; git -c user.name=A -c user.email=a@example.org commit -qm A; "
            "git tag v1; git update-server-info"
        ),
        folder,
    )
    return {
        f"/git/{name}/{path.relative_to(folder / '.git')}": path.read_bytes()
        for path in folder.glob(".git/**/*")
        if path.is_file()
    }


def serving(files):
    """The function that answers for these files, which may be added later."""

    def respond(request):
        path = request.path.partition("?")[0]
        if path not in files and (own := MAVENS_OWN / path.removeprefix("/maven/")).is_file():
            return request.answer(own.read_bytes())
        found = files.get(path, b"")
        body = found.encode() if isinstance(found, str) else found
        kind = (
            "text/html"
            if body.startswith((b"<a", b"<script"))
            else "application/json"
            if body.startswith(b"{")
            else "text/plain"
        )
        return request.answer(
            b"" if request.command == "HEAD" else body, 200 if path in files else 404, Content_Type=kind
        )

    return respond
