import re
import subprocess
import sys
import zipfile

from tests.support.processes import ROOT, clean_environment

CLIENT = ROOT / "client"


def test_the_wheel_is_typed_needs_only_httpx_and_runs_the_readme(service, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=CLIENT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
    assert (tmp_path / "amiss_client/py.typed").exists()
    metadata = next(tmp_path.glob("*.dist-info/METADATA")).read_text()
    assert re.findall(r"Requires-Dist: (\w+)", metadata) == ["httpx"]

    examples = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", (CLIENT / "README.md").read_text(), re.DOTALL)
    scripts, shown = map("".join, zip(*examples, strict=True))
    imports = "import sys, amiss_client; assert not {'amiss', 'numpy', 'pandas'} & set(sys.modules)\n"
    program = imports + scripts.replace("http://127.0.0.1:8000", service.url)
    assert set(re.findall(r"https?://[^\"]+", program)) == {service.url}
    ended = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=clean_environment(), capture_output=True, text=True
    )
    assert (ended.stdout, ended.stderr) == (shown, "")
