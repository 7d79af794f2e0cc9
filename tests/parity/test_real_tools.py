"""Real tools give the same result outside, inside, and outside again.

`ops/test --parity` installs them and runs this.
"""

import os
import shutil

import pytest

from support.package_index import MAVENS_OWN
from support.parity import INSTALLED, Case, rustup_home
from support.processes import in_namespaces

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not INSTALLED, reason="needs ops/test --parity")]
NPM = {"home": {".npmrc": "registry=$INDEX/npm/\naudit=false\n"}, "project": {"package.json": '{"name": "own"}'}}
IN_NODE = """node -p "'result ' + require('$DEP').answer + ' ' + process.version" """
IN_PYTHON = (
    """.venv/bin/python -c "import $DEP, sys; print('result', $DEP.ANSWER, sys.version_info[:2], sys.prefix)" """
)
IN_JAVA = (
    """mkdir -p src/main/java; echo "class Main { public static void main(String[] a) { """
    """System.out.println(\\"result \\" + $DEP.answer()); } }" > src/main/java/Main.java"""
)
COMPILER = next((each.name for each in MAVENS_OWN.glob("org/apache/maven/plugins/maven-compiler-plugin/[0-9]*")), "")
POM = """<project><modelVersion>4.0.0</modelVersion><groupId>own</groupId><artifactId>a</artifactId><version>1</version>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
<dependencies><dependency><groupId>own</groupId><artifactId>${dep}</artifactId><version>1</version></dependency></dependencies></project>"""
GRADLE = """plugins { id 'application' }
repositories { maven { url = '$INDEX/maven' } }
dependencies { implementation "own:${project.dep}:1" }
application.mainClass = 'Main'"""
CMAKE = """cmake_minimum_required(VERSION 3.24)
project(own C)
include(FetchContent)
FetchContent_Declare(${DEP} URL $INDEX/${DEP}.tar.gz TLS_VERIFY ON TLS_CAINFO $ENV{SSL_CERT_FILE})
FetchContent_MakeAvailable(${DEP})
add_executable(main main.c)
target_link_libraries(main ${DEP})
enable_testing()
add_test(runs main)"""
LAY_OUT_NODE = "[ -d {0} ] || {{ mkdir -p $(dirname {0}); cp -a $TOOLS/node {0}; }}".format

CASES = {
    "pip": Case(
        "pypi",
        f"[ -d .venv ] || python -m venv .venv; .venv/bin/pip install -q --disable-pip-version-check $DEP; {IN_PYTHON}",
        {".config/pip/pip.conf": "[global]\nindex-url = $INDEX/simple\n"},
    ),
    "uv": Case(
        "pypi",
        f"uv add -q $DEP; {IN_PYTHON}",
        project={"pyproject.toml": '[project]\nname = "own"\nversion = "1"\nrequires-python = ">=3.11"\n'},
        variables={"UV_DEFAULT_INDEX": "$INDEX/simple"},
    ),
    "conda": Case(
        "conda",
        (
            "conda $([ -d env ] && echo install || echo create) -qy -p ./env $DEP; "
            'conda run -p ./env sh -c "echo result \\$(cat \\$CONDA_PREFIX/share/$DEP)"'
        ),
        {".condarc": "channels: [$INDEX/conda]\npkgs_dirs: [~/.conda/pkgs]\nnumber_channel_notices: 0\n"},
        variables={"CONDA_OVERRIDE_CUDA": ""},
    ),
    "npm": Case("npm", f"npm install $DEP; {IN_NODE}", **NPM),
    "pnpm": Case("npm", f"pnpm add $DEP; {IN_NODE}", **NPM),
    "yarn": Case(
        "npm",
        f"yarn add $DEP; yarn {IN_NODE}",
        {".yarnrc.yml": "npmRegistryServer: $INDEX/npm\nenableTelemetry: false\n"},
        NPM["project"],
    ),
    "cargo": Case(
        "crates",
        (
            """cargo add -q $DEP; echo "fn main() { println!(\\"result {}\\", $DEP::ANSWER) }" > src/main.rs; """
            """cargo test -q; cargo run -q"""
        ),
        {
            ".cargo/config.toml": (
                '[source.crates-io]\nreplace-with = "own"\n[registries.own]\nindex = "sparse+$INDEX/crates/"\n'
            )
        },
        {
            "Cargo.toml": '[package]\nname = "own"\nversion = "1.0.0"\nedition = "2021"\n',
            "src/main.rs": "",
            ".gitignore": "target",
        },
        {"RUSTUP_HOME": rustup_home(), "PATH": f"{os.path.dirname(shutil.which('cargo') or '')}:/usr/bin:/bin"},
    ),
    "go": Case(
        "go",
        (
            """printf 'package main\\nimport ("fmt"; d "example.org/%s")\\n"""
            """func main() { fmt.Println("result", d.Answer) }' $DEP > main.go; """
            """go get example.org/$DEP@v1.0.0; go build; ./own"""
        ),
        {".config/go/env": "GOPROXY=$INDEX/go\nGOSUMDB=off\nCGO_ENABLED=0\n"},
        {"go.mod": "module own\n\ngo 1.21\n"},
    ),
    "maven": Case(
        "maven",
        (
            f"{IN_JAVA}; mvn -q -B -Ddep=$DEP "
            f"org.apache.maven.plugins:maven-compiler-plugin:{COMPILER}:compile; "
            f"java -cp target/classes:$(echo ~/.m2/repository/own/$DEP/1/*.jar) Main"
        ),
        {
            ".m2/settings.xml": (
                "<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>$INDEX/maven</url></mirror></"
                "mirrors></settings>"
            )
        },
        {"pom.xml": POM, ".gitignore": "target"},
        {"PATH": "/usr/bin:/bin"},
    ),
    "gradle": Case(
        "maven",
        f"{IN_JAVA}; gradle -q --no-daemon -Pdep=$DEP build run",
        project={"build.gradle": GRADLE, ".gitignore": "build\n.gradle"},
    ),
    "cmake": Case(
        "sources",
        "cmake -B build -DDEP=$DEP; cmake --build build; ctest --test-dir build; build/main",
        project={
            "CMakeLists.txt": CMAKE,
            "main.c": '#include <stdio.h>\nint answer(void);\nint main() { printf("result %d\\n", answer()); }',
            ".gitignore": "build",
        },
        variables={"PATH": "/usr/bin:/bin"},
    ),
    "pre-commit": Case(
        "hooks",
        (
            """[ -f .git/hooks/pre-commit ] || pre-commit install; """
            """echo "repos: [{repo: '$INDEX/git/$DEP', rev: v1, hooks: [{id: say, verbose: true, always_run: """
            """true}]}]" > .pre-commit-config.yaml; git add -A; """
            """said=$(git commit -q --allow-empty -m $DEP 2>&1) || { echo "$said"; exit 1; }; """
            """echo result $(grep -x 42 <<< "$said")"""
        ),
    ),
    "chromium": Case(
        "sources",
        (
            "chromium --headless --disable-gpu --disable-background-networking --dump-dom $PLAIN/$DEP.html "
            "> page; echo result $(grep -o '>42<' page | tr -d '<>'); echo $DEP >> page"
        ),
    ),
    "fnm": Case(
        "npm",
        f"npm install $DEP; {IN_NODE}; echo result $(fnm list)",
        shell_start=LAY_OUT_NODE("~/.local/share/fnm/node-versions/v26.0.0/installation")
        + '; eval "$($TOOLS/tools/bin/fnm env)"; fnm use 26 >&2',
        **NPM,
    ),
    "mise": Case(
        "npm",
        f"npm install $DEP; {IN_NODE}",
        NPM["home"] | {".config/mise/config.toml": '[tools]\nnode = "26.0.0"\n'},
        NPM["project"],
        {"MISE_OFFLINE": "1"},
        LAY_OUT_NODE("~/.local/share/mise/installs/node/26.0.0")
        + "; mise reshim; export PATH=~/.local/share/mise/shims:/usr/bin:/bin",
    ),
}


@pytest.mark.parametrize("tool", CASES)
def test_it_installs_builds_and_tests_alike(tool):
    code = f"""
        from support.parity import Case, check

        with World(root) as world:
            check(world, {CASES[tool]!r})
    """
    in_namespaces(code, "--net", seconds=400)
