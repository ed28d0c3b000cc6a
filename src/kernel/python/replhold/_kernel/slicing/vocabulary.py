"""What well-known functions, methods and commands do, by their names."""

#: They change neither their object nor their arguments.
ONLY_READ = set(
    """
    abs agg aggregate all any apply argmax argmin assign astype bar barh bool boxplot column_stack
    concat copy corr count crosstab cumsum decode describe dict dir display divmod drop
    drop_duplicates dropna dumps duplicated encode endswith enumerate fillna filter find float
    format frozenset get get_params getattr glimpse group_by groupby hasattr hash head help hist id
    idxmax idxmin imshow index info int isin isinstance isna isnull items join keys len list lower
    map max mean median melt memory_usage merge min nlargest notna notnull nsmallest nunique
    percentile pivot pivot_table plot pprint predict predict_proba print quantile query range rank
    rename repr reset_index reshape reversed rolling round scatter score select select_dtypes set
    set_index show sort_index sort_values sorted split startswith std str strip sum summary tail
    to_dict to_frame to_list to_markdown to_numpy to_string tolist transform tuple type unique
    unstack upper value_counts values var vars where with_columns zip
    """.split()
)
#: They may change their object, but not their arguments.
KEEP_ARGUMENTS = set("add append execute executemany extend fit insert update write".split())
#: They change their object, which then holds their arguments.
STORE_ARGUMENTS = set("add append appendleft extend insert put setdefault update".split())
#: Their functions change nothing that they are given, if they are called for their value.
PURE_LIBRARIES = set(
    """
    altair collections copy dataclasses datetime decimal duckdb fractions functools glob itertools
    json lightgbm math matplotlib numpy operator os pandas pathlib plotly polars pyarrow re scipy
    seaborn sklearn sqlalchemy sqlite3 statistics statsmodels string sys textwrap time torch typing
    xarray xgboost
    """.split()
)
#: What they give is used up by reading it.
ITERATORS = set(
    "chain count cycle enumerate filter finditer iter map open reader reversed zip".split()
)
#: They give objects that are inside their own, or inside their arguments.
GIVE_PARTS = set("cursor enumerate get items reversed setdefault values zip".split())
#: Modules that draw what they are given.
PLOTTING = {"alt", "go", "plt", "px", "sns"}

#: They change files, the working directory or what an import finds.
WRITE_OUTSIDE = set(
    """
    chdir check_call commit copyfile copytree dump execute executemany executescript extractall
    makedirs mkdir move putenv rmtree run save savetxt savez system to_csv to_excel to_feather
    to_hdf to_json to_parquet to_pickle to_sql touch unlink urlretrieve write write_bytes write_csv
    write_parquet write_text writelines writerow writerows
    """.split()
)
#: Changing one of these changes the same.
OUTSIDE_OBJECTS = ("os.environ", "sys.path")
#: How the names begin of those that may depend on it.
READ_OUTSIDE = (
    *("connect", "environ", "exists", "from_", "genfromtxt", "getenv", "glob", "imread"),
    *("iterdir", "listdir", "load", "open", "read", "rglob", "run", "scan", "walk"),
)

#: Magics that run the Python that follows them.
RUN_PYTHON = {"%time", "%%time", "%%capture", "%%prun", "%prun", "%timeit", "%%timeit"}
#: Magics and commands that change nothing.
IDLE_MAGICS = set(
    """
    ? ?? %aimport %autoreload %config %debug %history %ls %matplotlib %more %pwd %reload %who %whos
    """.split()
)
IDLE_COMMANDS = set("cat df du echo file free grep head ls nvidia-smi pwd tail wc which".split())
