#!/usr/bin/env bash
# Installs the committed tree as a wheel, an sdist and a git URL, and runs each outside the checkout.
set -euo pipefail
python=$1
repo=$(git rev-parse --show-toplevel)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
git clone --quiet "$repo" clone
"$python" -m build --outdir dist clone > build.log
dependencies=$("$python" -c "import sysconfig; print(sysconfig.get_path('purelib'))")

for source in dist/*.whl dist/*.tar.gz "git+file://$repo"; do
  rm -rf env
  "$python" -m venv env
  env/bin/pip install --quiet --no-deps "$source"
  # Borrowing the dependencies spares three installs of torch.
  echo "$dependencies" > "$(env/bin/python -c "import site; print(site.getsitepackages()[0])")/borrowed.pth"
  env/bin/python -c "import igmc._core, sys; assert igmc._core.__file__.startswith(sys.prefix)"
  env/bin/igmc demo 2> demo.log | grep "igmc, test"
  echo "$source works"
done
