"""Writes 0.1.0.tar.xz: a simulated study, with the results and predictions that riskset 0.1.0 gave for it.

Run it with that version (commit 46666fd), in an empty folder. The results record the folder's path.
"""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd

import riskset

HERE, PEOPLE = Path(__file__).parent, 400
MODELS = {"lost": ("causes.yaml", "main"), "moved": ("causes.yaml", "main"), "censoring": ("limits.yaml", "limits")}

rng = np.random.default_rng(0)
age, ids = rng.integers(20, 80, PEOPLE), np.arange(PEOPLE)
days = {"lost": 15_000 / age, "moved": np.full(PEOPLE, 500), "died": np.full(PEOPLE, 600)}
exits = pd.DataFrame({status: np.ceil(rng.exponential(mean)) for status, mean in days.items()}).assign(done=180)
status = exits.idxmin(axis=1)
people = {
    "id": ids,
    "day": exits.min(axis=1),
    "status": status,
    "age": age,
    "body mass": rng.normal(25, 4, PEOPLE).round(1),
    "site": rng.choice(["north", "south", "St Mary's"], PEOPLE),
    "arm": rng.choice(["a", "b"], PEOPLE),
    "region": np.where((status != "moved") & (ids % 5 == 0), "east", np.where(ids % 2, "centre", "west")),
}
pd.DataFrame(people).to_csv("people.csv", index=False)
labs = {"id": np.repeat(ids, 3), "day": np.tile([0, 50, 110], PEOPLE), "cd4": rng.integers(50, 900, 3 * PEOPLE)}
pd.DataFrame(labs).to_csv("labs.csv", index=False)
Path("paths.csv").write_text(
    "id,t,age,body mass,site,cd4_root,region\n"
    "a,1,30,22,north,14,west\na,2,30,22,north,15,west\na,3,30,22,north,90,west\n"
    "b,1,70,31,St Mary's,20,east\nb,2,70,31,St Mary's,12,east\n"
)

for config in ("causes.yaml", "limits.yaml"):
    riskset.run(shutil.copy(HERE / config, config))
likelihoods = {}
for name, (config, schema) in MODELS.items():
    for label, paths in {"paths": "paths.csv", "cohort": config}.items():
        riskset.predict("results.duckdb", paths, output=f"{name}-{label}.csv", name=name, schema=schema)
    likelihoods[name] = riskset.log_likelihood("results.duckdb", config, name=name, schema=schema)
Path("likelihoods.json").write_text(json.dumps(likelihoods))

with tarfile.open(HERE / "0.1.0.tar.xz", "w:xz") as archive:
    for file in sorted(Path().iterdir()):
        if file.suffix != ".yaml":
            archive.add(file, filter=lambda member: member.replace(uid=0, gid=0, uname="", gname="", deep=False))
