//! Which steps must expect nothing, since their output may differ in a replay or show a secret.
//!
//! A step is unstable if its text, its scripts or its files give cause, or if it names something
//! that an unstable step assigned. Names have no scopes here, which errs towards expecting nothing.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::history::FileState;
use super::inputs::{Inputs, is_database};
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
        | \bfrom\ (random|secrets|tempfile)\ import | \bimport\ (random|secrets)\ as | \.sample\([^=)]*\) | \$\{?S?RANDOM\b | (^|[^.\w])rand\b
        # The clock
        | \b(time|perf_counter|monotonic|process_time|thread_time|clock)(_ns)?\(
        | \b(localtime|gmtime|ctime|asctime|gettimeofday|clock_gettime|hrtime|timeit|cProfile)\b
        | \btime\.strftime | \bnew\ Date\b(\(\)|[^(]|$) | \b(Time|Instant|SystemTime)(\.|::)now
        | (?i:\b(now|utcnow|today|sysdate|getdate|curdate|curtime|unixepoch|julianday|unix_timestamp|age)\()
        | (?i:\b(current_(timestamp|date|time)|localtimestamp|(\w+_timestamp|select\ date(time)?)\(\)|explain\ analyze)|'now')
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
             |hostname|whoami|id|uname|nproc|printenv|which|history|tty|curl|wget|ping|ss|lsof|ip|readlink)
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
const SQL_VERBS: [&str; 5] = ["select", "insert", "update", "delete", "create"];

/// Why a step expects nothing. Where there are several causes, the later one counts.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Fleeting,
    Replayed,
    Chance,
    Variable(String),
    Secret,
    ChangedFile,
    ChangedDatabase,
    MissingFile,
}

impl Cause {
    /// A table or a commit that is already there fails what would make it.
    pub fn may_fail_a_step(&self) -> bool {
        matches!(self, Self::ChangedDatabase | Self::MissingFile)
    }
}

impl fmt::Display for Cause {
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
struct Earlier {
    /// Variables, functions and tables.
    unstable: HashMap<String, Cause>,
    /// The files that a replay will lack, or that an unstable step made.
    unstable_files: HashMap<PathBuf, Cause>,
    assigned: HashSet<String>,
    seeded: HashSet<String>,
}

/// One for each step. A replay will lack the paths that are `left_out`.
pub fn causes(steps: &[SavedStep], inputs: &Inputs, left_out: &[PathBuf]) -> Vec<Option<Cause>> {
    let mut known = Earlier::default();
    known.unstable.extend(server_tables(steps).map(|it| (it.to_owned(), Cause::ChangedDatabase)));
    known.unstable_files.extend(left_out.iter().map(|it| (it.clone(), Cause::MissingFile)));
    // For each process, the step that started it and the cause that holds for all that it prints.
    let mut processes = HashMap::new();
    let (mut causes, mut typed) = (Vec::<Option<Cause>>::new(), String::new());
    for (index, step) in steps.iter().enumerate() {
        let before = &steps[index.saturating_sub(1)];
        let inherited = causes.last().filter(|_| follows_from(before, step)).cloned().flatten();
        let earlier = if continues(before, &typed, step) { typed + "\n" } else { String::new() };
        typed = earlier + &step.text;
        let of_files = known.of_files(index, step, inputs);
        known.import(&typed, &inputs.by_step[index], &of_files);
        if step.is_launch {
            processes.insert(step.pid, (index, of_files.clone()));
        }
        if step.is_secret && index > 0 && !step.is_cell() {
            // Whatever asked for the secret now holds it, and a script may print it at any time.
            known.spread(&before.text, index - 1, inputs, &Cause::Secret);
            if let Some((launch, of_process)) = processes.get_mut(&before.pid)
                && (!before.is_repl || inputs.scripts(*launch).next().is_some())
            {
                known.spread("", *launch, inputs, &Cause::Secret);
                *of_process = of_process.take().max(Some(Cause::Secret));
            }
        }
        let of_process = processes.get(&step.pid).and_then(|(_, cause)| cause.clone());
        let of_names = words(&typed).filter_map(|word| known.unstable.get(word)).max().cloned();
        let cause = (known.of_code(&typed, step.is_shell).max(of_names))
            .max(of_files.max(inherited))
            .max(of_process.filter(|_| !is_constant_query(&typed)))
            .max(step.is_secret.then_some(Cause::Secret));
        // How far it had come when it was stopped is a matter of time.
        if let Some(cause) = cause.clone().max(step.is_running.then_some(Cause::Chance)) {
            known.spread(&typed, index, inputs, &cause);
        }
        causes.push(cause);
    }
    causes
}

impl Earlier {
    fn of_files(&mut self, index: usize, step: &SavedStep, inputs: &Inputs) -> Option<Cause> {
        let of_file = |path: &PathBuf| {
            let own = match inputs.all[path].history {
                FileState::Changed(_) if is_database(path) || path.ends_with(".git") => {
                    Some(Cause::ChangedDatabase)
                }
                FileState::Changed(until_ms) if step.span.end < until_ms => {
                    Some(Cause::ChangedFile)
                }
                _ => inputs.all[path].is_secret.then_some(Cause::Secret),
            };
            own.max(self.unstable_files.get(path).cloned())
        };
        let of_files = inputs.by_step[index].iter().filter_map(of_file).max();
        let scripts =
            inputs.scripts(index).filter_map(|(text, is_shell)| self.of_code(text, is_shell));
        let names_removed = inputs.removed.iter().any(|name| step.text.contains(name));
        of_files.max(scripts.max()).max(names_removed.then_some(Cause::MissingFile))
    }

    /// What the code itself draws on.
    fn of_code(&mut self, code: &str, is_shell: bool) -> Option<Cause> {
        self.seeded.extend(groups(&SEEDS, code).map(str::to_owned));
        self.assigned.extend(assigned(code).map(str::to_owned));
        let is_shell = is_shell || RUNS_COMMAND.is_match(code);
        let in_shell = groups(&SHELL_VARIABLE, code).filter(|_| is_shell);
        let mut variables = groups(&ENVIRONMENT_VARIABLE, code).chain(in_shell);
        // A script may only be giving a default to the secret that it inherits.
        let inherited =
            variables.find(|it| !self.assigned.contains(*it) || secrets::are_named_in(it));
        if let Some(name) = inherited.filter(|name| !name.ends_with("RANDOM")) {
            return Some(Cause::Variable(name.to_owned()));
        }
        let is_chancy = self.is_chancy(code) || is_shell && CHANCE_COMMAND.is_match(code);
        is_chancy.then_some(Cause::Chance)
    }

    /// A name imported from one of a step's `files` has the cause of those.
    fn import(&mut self, code: &str, files: &BTreeSet<PathBuf>, of_files: &Option<Cause>) {
        for (module, name) in mentions::imports(code) {
            let top = words(&module).next().unwrap_or_default();
            let is_own = files.iter().any(|path| path.with_extension("").ends_with(top));
            let is_chancy = module != name && self.is_chancy(&format!("{module}() {module}.x"));
            let cause = of_files.clone().filter(|_| is_own).or(is_chancy.then_some(Cause::Chance));
            self.unstable.extend(words(name).next().map(str::to_owned).zip(cause));
        }
    }

    fn is_chancy(&self, code: &str) -> bool {
        let rest = REPEATABLE.replace_all(code, |found: &Captures| match found.get(1) {
            Some(generator) if !self.seeded.contains(generator.as_str()) => found[0].to_owned(),
            _ => String::new(),
        });
        CHANCE.is_match(&rest)
    }

    /// Makes unstable what this code assigns, and the files that the step at `index` made.
    fn spread(&mut self, code: &str, index: usize, inputs: &Inputs, cause: &Cause) {
        self.unstable.extend(assigned(code).map(|name| (name.to_owned(), cause.clone())));
        let is_made = |path: &&PathBuf| inputs.all[*path].history == FileState::Created;
        let made = inputs.by_step[index].iter().filter(is_made);
        self.unstable_files.extend(made.map(|path| (path.clone(), cause.clone())));
    }
}

fn groups<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = &'a str> {
    pattern.captures_iter(text).map(|found| found.extract::<1>().1[0])
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn assigned(code: &str) -> impl Iterator<Item = &str> {
    groups(&ASSIGNS, code).chain(groups(&SQL_WRITE, code)).flat_map(words)
}

fn is_constant_query(text: &str) -> bool {
    let text = text.to_lowercase();
    text.starts_with("select ") && !["from", "rowid", "changes"].iter().any(|it| text.contains(it))
}

/// Whether `step` gets more of the output of `before`, or uses its result or its exit code.
fn follows_from(before: &SavedStep, step: &SavedStep) -> bool {
    let is_answer = before.is_cell() && !step.is_cell() || before.text.contains("input(");
    let is_exit = step.is_shell && step.text == "exit";
    before.is_running || is_answer || is_exit || words(&step.text).any(|word| word == "_")
}

/// Whether `step` types more of the statement that has been `typed` so far.
fn continues(before: &SavedStep, typed: &str, step: &SavedStep) -> bool {
    let is_sql = words(typed).next().is_some_and(|it| SQL_VERBS.contains(&&*it.to_lowercase()));
    let is_open = step.text.starts_with([' ', '\t'])
        || ["else", "elif ", "except"].iter().any(|word| step.text.starts_with(word))
        || typed.matches(['(', '[', '{']).count() > typed.matches([')', ']', '}']).count()
        || is_sql && !typed.trim_end().ends_with(';')
        || before.action == Some("raw") && before.keys.is_empty();
    is_open && !before.is_launch && !step.is_cell() && before.output.trim().is_empty()
}

/// The tables on a server that the session wrote to, which a replay will find written.
fn server_tables(steps: &[SavedStep]) -> impl Iterator<Item = &str> {
    let on_server =
        steps.iter().skip_while(|it| !USES_SERVER.is_match(&format!("{} {}", it.program, it.text)));
    on_server.flat_map(|step| groups(&SQL_WRITE, &step.text))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    /// The cause for the last of some inputs, which `¶` parts. A shell's begin with `$ `.
    fn cause_after(texts: &str) -> Option<Cause> {
        let step = |text: &str| SavedStep {
            text: text.trim_start_matches("$ ").to_owned(),
            is_shell: text.starts_with("$ "),
            ..SavedStep::default()
        };
        let steps: Vec<_> = texts.split(" ¶ ").map(step).collect();
        let inputs = Inputs { by_step: vec![BTreeSet::new(); steps.len()], ..Inputs::default() };
        causes(&steps, &inputs, &[]).pop().flatten()
    }

    #[rstest]
    #[case("random.random()")]
    #[case("np.random.rand(3)")]
    #[case("random.seed(1) ¶ np.random.rand()")]
    #[case("rng = np.random.default_rng() ¶ rng.integers(9)")]
    #[case("from random import choice ¶ choice('ab')")]
    #[case("import random as r ¶ r.randint(1, 6)")]
    #[case("from time import perf_counter as tick ¶ tick()")]
    #[case("import secrets as S; S.randbelow(9)")]
    #[case("insert into t ¶ values (random()); ¶ select * from t;")]
    #[case("time.time()")]
    #[case("datetime.now().year")]
    #[case("uuid.uuid4().hex")]
    #[case("os.getpid()")]
    #[case("id(x)")]
    #[case("id(x) ¶ _ + 1")]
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
        assert_eq!(cause_after(inputs), Some(Cause::Chance));
    }

    #[rstest]
    #[case("$ echo $MODE", "MODE")]
    #[case("$ x=${MODE:-a} ¶ $ echo $x", "MODE")]
    #[case("$ API_TOKEN=${API_TOKEN:-a}", "API_TOKEN")]
    #[case("os.environ.get('MODE')", "MODE")]
    #[case("process.env.MODE", "MODE")]
    fn an_inherited_variable_is_named(#[case] inputs: &str, #[case] name: &str) {
        assert_eq!(cause_after(inputs), Some(Cause::Variable(name.to_owned())));
    }

    #[rstest]
    #[case("import random, time; 6 * 7")]
    #[case("x = random.random() ¶ y = 2 ¶ y")]
    #[case("random.seed(1) ¶ random.random()")]
    #[case("rng = np.random.default_rng(7) ¶ rng.random()")]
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
        assert_eq!(cause_after(inputs), None);
    }
}
