//! Which steps must expect nothing, since their output may differ in a replay or show a secret.
//!
//! A step is unstable if its text, its scripts or its files give a reason, or if it names something
//! that an unstable step assigned. Names have no scopes here, which errs towards expecting nothing.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::history::History;
use super::inputs::{Code, Inputs, is_database};
use super::steps::SavedStep;
use super::{mentions, regex, secrets};

/// What gives another result each time, in any language.
static CHANCE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?x)
        # Chance
        \b(random|secrets|tempfile|faker)\.\w | \buuid[1467]\b | \b(Math|torch|crypto)\.(rand|getRandom)
        | \b(urandom|getrandom|arc4random|default_rng|SecureRandom|random_device|thread_rng|mk[sd]temp)\b
        | (?i:\b(random(blob|uuid|bytes|int)?|gen_random_uuid|uuid(_generate_v\d)?|newid|runif|rnorm)\()
        | \.sample\([^=)]*\) | \$\{?S?RANDOM\b | (^|[^.\w])rand\b
        # The clock
        | \b(time|perf_counter|monotonic|process_time|thread_time|clock)(_ns)?\(
        | \b(localtime|gmtime|ctime|asctime|gettimeofday|clock_gettime|hrtime|timeit|cProfile)\b
        | \btime\.strftime | \bnew\ Date\b(\(\)|[^(]|$) | \b(Time|Instant|SystemTime)(\.|::)now
        | (?i:\b(now|utcnow|today|sysdate|getdate|curdate|curtime|unixepoch|julianday|unix_timestamp|age)\()
        | (?i:\b(current_(timestamp|date|time)|localtimestamp|(\w+_timestamp|date|datetime)\(\)|explain\ analyze)|'now')
        | \$\{?(SECONDS|EPOCH\w+)\b | %%?(time|prun)\b | \b(st_[amc]time|get[amc]time|mtimeMs)
        # Processes and addresses
        | \b(getp?pid|gettid|get_ident|pg_backend_pid|connection_id|txid_current|getsockname)\b
        | \.p?pid\b | \$\$(\W|$) | (^|[^.\w])(id|hash|addressof)\( | object_id
        | \binfo\ (locals|registers|frame|proc|threads|inferiors|sharedlibrary)\b | \$(pc|sp|r[a-z]{2})\b
        # The machine
        | \b(platform|psutil|resource|tracemalloc)\.\w | \bsys\.(version|executable|path\b[^.]|prefix|platform)
        | \b(gethostname|hostname\(|uname|cpu_count|getloadavg|disk_usage|getuser|getlogin|getuid|st_ino)
        | \b(getcwd|cwd\(|abspath|realpath|expanduser|homedir|__version__|__dirname\)) | \.(resolve|home)\(\)
        | \b(environ\b|getenv|process\.(env|version|memoryUsage|uptime)) | /proc/ | /dev/random
        | (?i:\b(\w*version|current_user|current_database)\(\)|\bpg_stat_|\bnextval\() | %(pwd|env)\b
        | \b(urlopen|requests\.(get|post)|httpx\.\w+|fetch)\( | \b(listdir|scandir)\((.\..)?\)
        # The order of a set or of a listing
        | (^|[^.\w])(frozen)?set\( | \{\s*['"][^:{}]*,[^:{}]*\} | \{[^:{}]+\ for\ [^{}]*\}
        | \.(keys|items)\(\)\ *[&|^-] | [&|^-]\ *\w+\.keys\(\)
        | \b(listdir|scandir|iterdir|r?glob|os\.walk|as_completed|imap_unordered)\("#,
    )
});
/// The same among a shell's commands, whose names are ordinary words elsewhere.
static CHANCE_COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?xm)(^|[;|&(`!'"\[]|\b(shell|system|do|then|sudo)\ )\s*(
            (date|cal|time|uptime|shuf|uuidgen|mktemp|ps|pgrep|pidof|top|jobs|free|df|du|stat|pwd|realpath
             |hostname|whoami|id|uname|nproc|printenv|which|history|tty|curl|wget|ping|ss|lsof|ip)
            ([\s;|&)'"`]|$)
            | (env|set|export)\s*($|\|) | ls\ [^;|&]*-[a-zA-Z]*[ltis] | (ls|find\ \.)\ *\| | find\ [^|]*$
            | sort\ -R | openssl\ rand | git\ (status|diff|commit|stash)
        ) | \ --version\b | \$! | [^&>]&\s*$"#,
    )
});
static RUNS_COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?m)^\s*(!|%%(ba)?sh|\\!|\.?shell |\.system )|= *!|subprocess|system\(|popen|execSync")
});
/// What only looks like chance. The group is a generator, which counts unless it has been seeded.
static REPEATABLE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x)\b(?:sorted|len|sum|min|max)\((?:set\(|\{|[\w.]*(?:listdir|glob)\(.\w)
        | \b(?:\w+\.)*(?:Random|RandomState|default_rng)\((?:seed\ *=\ *)?\d | \brng\.random\(
        | \b((?:np\.|numpy\.)?random)\.\w+",
    )
});
static SEEDS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b((?:np\.|numpy\.)?random)\.seed\((?:\d+|[A-Z_]+)\)"));
static SHELL_VARIABLE: LazyLock<Regex> = LazyLock::new(|| regex(r"\$\{?([A-Za-z]\w*)"));
static ENVIRONMENT_VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"(?:(?:environ(?:\.get)?|getenv|\bENV)[(\[]['"]|process\.env\.)(\w+)"#)
});

/// Its group is the table.
pub static SQL_WRITE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?xi)(?:
            \b(?:insert|replace|merge)\s+(?:or\s+\w+\s+)?into | \bdelete\s+from | \btruncate(?:\s+table)?
            | \b(?:create|drop|alter)\s+(?:or\s+replace\s+|unique\s+|temp\w*\s+)?(?:table|view|index)
              (?:\s+if\s+(?:not\s+)?exists)?
            | \.import\s+(?:-\S+\s+)*\S+
          )\s+["`]?(?:\w+\.)?(\w+)
          | \bupdate\s+["`]?(?:\w+\.)?(\w+)["`]?\s+set\b
          | \.to_sql\(['"](\w+)"#,
    )
});
static USES_SERVER: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"\b(psql|mysql|mariadb|pgcli|mycli|psycopg2?|asyncpg|pymysql|postgres(ql)?)\b")
});
/// Its one group has the names that are given a value, or changed.
static ASSIGNS: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?xm)
        # Only where a statement begins, which a keyword argument or a comprehension does not.
        (?:^|[;:{]|&&|\b(?:do|then)\b)\ *(?:(?:const|let|var|export|local|set|async)\ +)*(?:
            for\ \(?([\w,\ ]+?)\)?\ (?:in|of)\b | (?:def|class|function)\ +(\w+) | (\w+)\ *\(\)\ *\{
            | (\w+)(?:\.\w+|\[[^\]\n]*\]|:\ [\w\[\]]+)*\ *(?:[-+*/|&%]?=[^=>]|<-)
            | [(\[{]?([\w,*\ ]+)[)\]}]?\ *=[^=>])
        | \b(\w+)\ *:= | \bwith\ .*\ as\ +(\w+) | \bread\ (?:-\w+\ +|"[^"]*"\ +|'[^']*'\ +)*([\w\ ]+)
        | \b(\w+)(?:\.\w+|\[[^\]]*\])*\.(?:append|extend|add|insert|update|push|write|put|set\w*|fit)\(
        | \bshuffle\((\w+)"#,
    )
});
static WORD: LazyLock<Regex> = LazyLock::new(|| regex(r"\w+"));

/// Why a step expects nothing. Where there are several reasons, the later one counts.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Fleeting,
    Replayed,
    Chance,
    Variable(String),
    Secret,
    ChangedFile,
    ChangedDatabase,
    MissingFile,
}

impl Reason {
    /// A table or a commit that is already there fails what would make it.
    pub fn may_fail_a_step(&self) -> bool {
        matches!(self, Self::ChangedDatabase | Self::MissingFile)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self {
            Self::Fleeting => "has an address, a time or a path in it",
            Self::Replayed => "was different in a replay",
            Self::Chance => "depends on chance, the clock or the machine",
            Self::Variable(name) => &format!("depends on the environment variable {name}"),
            Self::Secret => "may show a secret",
            Self::ChangedFile => "depends on a file that has changed",
            Self::ChangedDatabase => "depends on a database or a repository that has changed",
            Self::MissingFile => "depends on a file that a replay lacks",
        };
        write!(out, "No expect: its output {what}.")
    }
}

/// What the steps so far have done.
#[derive(Default)]
struct Known {
    /// Variables, functions and tables.
    unstable: HashMap<String, Reason>,
    /// The files that were made by an unstable step.
    unstable_files: HashMap<PathBuf, Reason>,
    assigned: HashSet<String>,
    seeded: HashSet<String>,
}

/// One for each step. A replay will lack the paths that are `left_out`.
pub fn reasons(
    steps: &[SavedStep],
    inputs: &Inputs,
    left_out: &BTreeSet<PathBuf>,
) -> Vec<Option<Reason>> {
    let mut known = Known::default();
    known.unstable.extend(server_tables(steps).map(|it| (it.to_owned(), Reason::ChangedDatabase)));
    // For each process, the step that started it and the reason that holds for all that it prints.
    let mut processes = HashMap::new();
    let mut reasons: Vec<Option<Reason>> = Vec::new();
    let mut typed = String::new();
    for (index, step) in steps.iter().enumerate() {
        let before = index.checked_sub(1).map(|before| &steps[before]);
        let asked = before.is_some_and(|before| answers(before, step));
        let inherited = reasons.last().filter(|_| asked).cloned().flatten();
        if !before.is_some_and(|before| continues(before, &typed, step)) {
            typed.clear();
        }
        typed += &step.text;

        let mut of_files = known.of_files(index, step, inputs, left_out);
        for script in inputs.code(index, step).skip(1) {
            of_files = of_files.max(known.of_code(&script));
        }
        let of_text = known.of_typed(&typed, step.is_shell, &of_files, &inputs.by_step[index]);
        if step.is_launch {
            processes.insert(step.pid, (index, of_files.clone()));
        }
        if step.is_secret && step.action != Some("exec") && !step.is_cell() {
            // Whatever asked for the secret now holds it.
            let asker = index.saturating_sub(1);
            known.spread(&steps[asker].text, asker, inputs, &Reason::Secret);
            if let Some((launch, of_process)) = processes.get_mut(&step.pid)
                && (!step.has_profile || runs_own_code(*launch, &steps[*launch], inputs))
            {
                known.spread("", *launch, inputs, &Reason::Secret);
                *of_process = of_process.take().max(Some(Reason::Secret));
            }
        }
        let of_process = processes.get(&step.pid).and_then(|(_, reason)| reason.clone());
        let reason = (of_text.max(of_files).max(inherited))
            .max(of_process.filter(|_| !is_constant_query(&typed)))
            .max(step.is_secret.then_some(Reason::Secret));
        // How far it had come when it was stopped is a matter of time.
        if let Some(reason) = reason.clone().max(step.is_running.then_some(Reason::Chance)) {
            known.spread(&typed, index, inputs, &reason);
            known.unstable.insert("_".to_owned(), reason);
        } else if !step.output.trim().is_empty() {
            known.unstable.remove("_");
        }
        if step.action != Some("raw") {
            typed.push('\n');
        }
        reasons.push(reason);
    }
    reasons
}

impl Known {
    fn of_files(
        &self,
        index: usize,
        step: &SavedStep,
        inputs: &Inputs,
        left_out: &BTreeSet<PathBuf>,
    ) -> Option<Reason> {
        let of_file = |path: &PathBuf| match inputs.all[path].history {
            _ if left_out.contains(path) => Some(Reason::MissingFile),
            History::Changed { .. } if is_database(path) || path.ends_with(".git") => {
                Some(Reason::ChangedDatabase)
            }
            History::Changed { until_ms } if step.span.end < until_ms => Some(Reason::ChangedFile),
            _ if inputs.all[path].is_secret => Some(Reason::Secret),
            _ => self.unstable_files.get(path).cloned(),
        };
        let names_removed = inputs.removed.iter().any(|name| step.text.contains(name));
        let reason = inputs.by_step[index].iter().filter_map(of_file).max();
        reason.max(names_removed.then_some(Reason::MissingFile))
    }

    /// What the code itself draws on.
    fn of_code(&mut self, code: &Code) -> Option<Reason> {
        let lines: Vec<_> = code.text.lines().filter(|line| !mentions::is_comment(line)).collect();
        let text = lines.join("\n");
        self.seeded.extend(SEEDS.captures_iter(&text).map(|found| found[1].to_owned()));
        self.assigned.extend(assigned(&text).map(str::to_owned));
        let is_shell = code.is_shell || RUNS_COMMAND.is_match(&text);
        let in_shell = groups(&SHELL_VARIABLE, &text).filter(|_| is_shell);
        // A script may only be giving a default to the secret that it inherits.
        let inherited = (groups(&ENVIRONMENT_VARIABLE, &text).chain(in_shell))
            .filter(|name| !["RANDOM", "SRANDOM", "SECONDS"].contains(name))
            .find(|name| !self.assigned.contains(*name) || secrets::are_named_in(name));
        let is_chancy = self.is_chancy(&text)
            || is_shell && CHANCE_COMMAND.is_match(&text)
            || mentions::imports(&text)
                .iter()
                .any(|(module, _)| code.script.is_some() && self.is_chancy(module));
        inherited
            .map(|name| Reason::Variable(name.to_owned()))
            .or(is_chancy.then_some(Reason::Chance))
    }

    /// The same for a step's own text, which also sees the names of the steps before it.
    fn of_typed(
        &mut self,
        text: &str,
        is_shell: bool,
        of_files: &Option<Reason>,
        files: &BTreeSet<PathBuf>,
    ) -> Option<Reason> {
        let mut used = text;
        if let Some((name, value)) = text.split_once(" = ")
            && !WORD.find_iter(value).any(|word| word.as_str() == name)
            && self.unstable.remove(name).is_some()
        {
            used = value;
        }
        let of_names =
            WORD.find_iter(used).filter_map(|it| self.unstable.get(it.as_str())).max().cloned();
        let reason = self.of_code(&Code { text, is_shell, script: None }).max(of_names);
        for (module, name) in mentions::imports(text) {
            let top = module.split('.').next().unwrap_or_default();
            let is_own = files.iter().any(|it| it.with_extension("").ends_with(Path::new(top)));
            let is_renamed = module != name;
            let is_chancy = is_renamed
                && ["(", ".x"].iter().any(|end| self.is_chancy(&format!("{module}{end}")));
            let reason =
                of_files.clone().filter(|_| is_own).max(is_chancy.then_some(Reason::Chance));
            let name = name.split('.').next().unwrap_or(name);
            self.unstable.extend(reason.map(|reason| (name.to_owned(), reason)));
        }
        reason
    }

    fn is_chancy(&self, code: &str) -> bool {
        let rest = REPEATABLE.replace_all(code, |found: &Captures| match found.get(1) {
            Some(generator) if !self.seeded.contains(generator.as_str()) => found[0].to_owned(),
            _ => String::new(),
        });
        CHANCE.is_match(&rest)
    }

    /// Makes unstable what this text assigns, and the files that the step at `index` made.
    fn spread(&mut self, text: &str, index: usize, inputs: &Inputs, reason: &Reason) {
        for name in assigned(text) {
            let known = self.unstable.entry(name.to_owned()).or_insert(reason.clone());
            *known = known.clone().max(reason.clone());
        }
        let made =
            inputs.by_step[index].iter().filter(|it| inputs.all[*it].history == History::Created);
        self.unstable_files.extend(made.map(|path| (path.clone(), reason.clone())));
    }
}

fn groups<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = &'a str> {
    pattern.captures_iter(text).map(|found| found.extract::<1>().1[0])
}

fn assigned(text: &str) -> impl Iterator<Item = &str> {
    let lists = groups(&ASSIGNS, text).chain(groups(&SQL_WRITE, text));
    lists.flat_map(|list| WORD.find_iter(list)).map(|name| name.as_str())
}

/// Whether it started a script, which may print what it was told at any later time.
fn runs_own_code(index: usize, launch: &SavedStep, inputs: &Inputs) -> bool {
    launch.text.contains(" -c ") || inputs.code(index, launch).nth(1).is_some()
}

fn is_constant_query(text: &str) -> bool {
    let text = text.to_lowercase();
    text.starts_with("select ") && !["from", "rowid", "changes"].iter().any(|it| text.contains(it))
}

/// Whether `step` gets more of the output of `before`, which was still at work or asking.
fn answers(before: &SavedStep, step: &SavedStep) -> bool {
    let is_within_cell = before.is_cell() && !step.is_cell();
    before.is_running || is_within_cell || before.text.contains("input(")
}

/// Whether `step` types more of the statement that has been `typed` so far.
fn continues(before: &SavedStep, typed: &str, step: &SavedStep) -> bool {
    let is_sql =
        ["sqlite", "duckdb"].contains(&&*step.program) || USES_SERVER.is_match(&step.program);
    let is_open = step.text.is_empty()
        || step.text.starts_with([' ', '\t'])
        || ["else", "elif", "except", "done", "fi"]
            .iter()
            .any(|it| step.text.split([' ', ':']).next() == Some(it))
        || typed.matches(['(', '[', '{']).count() > typed.matches([')', ']', '}']).count()
        || typed.trim_end().ends_with(['\\', '|'])
        || is_sql && !typed.trim_end().ends_with(';') && !typed.starts_with(['.', '\\']);
    let is_unsent =
        before.action == Some("raw") && before.keys.is_empty() && !typed.ends_with('\n');
    is_unsent || is_open && !before.is_launch && !step.is_cell() && before.output.trim().is_empty()
}

/// The tables on a server that the session wrote to, which a replay will find written.
fn server_tables(steps: &[SavedStep]) -> impl Iterator<Item = &str> {
    let is_local =
        |it: &&SavedStep| !USES_SERVER.is_match(&it.program) && !USES_SERVER.is_match(&it.text);
    steps.iter().skip_while(is_local).flat_map(|step| groups(&SQL_WRITE, &step.text))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    /// The reason for the last of some inputs, which `¶` parts. A shell's begin with `$ `.
    fn reason_after(texts: &str) -> Option<Reason> {
        let step = |text: &str| SavedStep {
            text: text.trim_start_matches("$ ").to_owned(),
            is_shell: text.starts_with("$ "),
            ..SavedStep::default()
        };
        let steps: Vec<_> = texts.split(" ¶ ").map(step).collect();
        let inputs = Inputs { by_step: vec![BTreeSet::new(); steps.len()], ..Inputs::default() };
        reasons(&steps, &inputs, &BTreeSet::new()).pop().flatten()
    }

    #[rstest]
    #[case("random.random()")]
    #[case("np.random.rand(3)")]
    #[case("random.seed(1) ¶ np.random.rand()")]
    #[case("rng = np.random.default_rng() ¶ rng.integers(9)")]
    #[case("from random import choice ¶ choice('ab')")]
    #[case("import random as r ¶ r.randint(1, 6)")]
    #[case("from time import perf_counter as tick ¶ tick()")]
    #[case("time.time()")]
    #[case("datetime.now().year")]
    #[case("uuid.uuid4().hex")]
    #[case("os.getpid()")]
    #[case("id(x)")]
    #[case("os.path.basename(os.getcwd())")]
    #[case("Math.random()")]
    #[case("new Date().getTime()")]
    #[case("SELECT NOW();")]
    #[case("select datetime('now');")]
    #[case("insert into t values (random()); ¶ select * from t;")]
    #[case("x = time.time() ¶ y = x + 1 ¶ f'{y}'")]
    #[case("x = id(1) ¶ x = x + 1 ¶ x")]
    #[case("xs = [] ¶ xs.append(os.getpid()) ¶ len(xs), xs")]
    #[case("random.shuffle(xs) ¶ xs[0]")]
    #[case("def roll():\n    return random.randint(1, 6) ¶ roll()")]
    #[case("subprocess.check_output(['date'])")]
    #[case("!ls -l")]
    #[case("$ ls -la data")]
    #[case("$ echo $$")]
    #[case("$ n=$(date +%N) ¶ $ echo $n")]
    #[case("list({'a', 'b'})")]
    #[case("s = set(words) ¶ ' '.join(s)")]
    #[case("len(words), list(set(words))")]
    #[case("os.listdir('data')")]
    #[case("d.keys() & 'abc'")]
    #[case("select julianday();")]
    #[case("a, b = 1, id(1) ¶ b")]
    #[case("const {a, b} = f(Math.random()) ¶ b")]
    #[case("totals[key] += id(1) ¶ totals")]
    #[case("for i in range(3): ¶     xs.append(id(i)) ¶  ¶ xs")]
    #[case("def roll(): ¶     return random.random() ¶  ¶ roll()")]
    fn chance_is_found(#[case] inputs: &str) {
        assert_eq!(reason_after(inputs), Some(Reason::Chance));
    }

    #[rstest]
    #[case("$ echo $MODE", "MODE")]
    #[case("$ x=${MODE:-a} ¶ $ echo $x", "MODE")]
    #[case("$ API_TOKEN=${API_TOKEN:-a}", "API_TOKEN")]
    #[case("os.environ.get('MODE')", "MODE")]
    #[case("process.env.MODE", "MODE")]
    fn an_inherited_variable_is_named(#[case] inputs: &str, #[case] name: &str) {
        assert_eq!(reason_after(inputs), Some(Reason::Variable(name.to_owned())));
    }

    #[rstest]
    #[case("import random, time; 6 * 7")]
    #[case("x = random.random() ¶ y = 2 ¶ y")]
    #[case("x = random.random() ¶ x = 2 ¶ x")]
    #[case("random.seed(1) ¶ random.random()")]
    #[case("rng = np.random.default_rng(7) ¶ rng.random()")]
    #[case("def roll():\n    n = random.random()\n    return n ¶ n = 1; n")]
    #[case("from datetime import date ¶ date(2020, 1, 2).year")]
    #[case("time.sleep(1); print('done')")]
    #[case("sorted(set(words))")]
    #[case("{'a': 1, 'b': 2}")]
    #[case("select id, date from orders;")]
    #[case("date = 3 ¶ date")]
    #[case("$ ls data && wc -l data/date.csv")]
    #[case("ks = {r[0] for r in rows} ¶ sum(r[0] for r in rows)")]
    #[case("import pandas as pd; t = time.time() ¶ pd.Series([1])")]
    #[case("$ N=1; read -p 'Name: ' a b ¶ $ for f in $N $b; do echo $f; done")]
    fn the_rest_is_stable(#[case] inputs: &str) {
        assert_eq!(reason_after(inputs), None);
    }
}
