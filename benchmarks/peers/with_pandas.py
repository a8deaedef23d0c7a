"""pandas reads the file that Tickwell wrote. Its amounts are floats, which is quicker than exact decimals."""

import pandas as pd
from order import TARGET, timed

with timed():
    names = ["id", "customer", "total", "placed"]
    frame = pd.read_fwf(f"{TARGET}/out.dat", widths=[10, 30, 12, 10], names=names, dtype={"id": str}, skipfooter=1)
    frame["total"] /= 100
