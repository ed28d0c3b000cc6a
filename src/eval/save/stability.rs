//! Which steps may give other output in a replay. A doubt spreads from its source to the variables,
//! functions, tables and files that are made from it, and from a script to whatever runs it.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use super::fate::Fate;
use super::inputs::Inputs;
use super::statements::{self, SQL_WRITE};
use super::steps::SavedStep;
use super::{regex, sources};

/// Their data outlasts a replay.
const SERVER_CLIENTS: [&str; 5] = ["psql", "mysql", "mariadb", "pgcli", "mycli"];
const FILE_CLIENTS: [&str; 2] = ["sqlite", "duckdb"];

static IMPORT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?:\bfrom +([\w.]+) +)?\bimport +(\([^)]*\)|[\w., ]+)"));
/// A program that has run its script by the time that it takes input.
static THEN_REPL: LazyLock<Regex> = LazyLock::new(|| regex(r"python[\d.]* (-\w+ )*-\w*i\w* "));
static USES_SERVER: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b(psql|mysql|mariadb|psycopg2?|asyncpg|pymysql|postgres(ql)?)\b"));
static FILE_NAME: LazyLock<Regex> = LazyLock::new(|| regex(r"[\w.-]+"));

/// The later ones are the graver.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// The order of a set or of a listing.
    Order,
    /// Chance, the clock, a process id, an address or the machine.
    Chance,
    /// A file or a table that is no longer as the session found it.
    ChangedData,
}

/// What is in doubt so far. Names have no scopes here, which errs towards doubt.
#[derive(Default, Clone)]
struct Doubts {
    names: HashMap<String, Doubt>,
    seeded: Vec<String>,
    /// The names of the files that the session made, which hold whatever it wrote.
    made_files: Vec<String>,
}

pub fn doubts(steps: &[SavedStep], inputs: &Inputs) -> Vec<Option<Doubt>> {
    let made = inputs.all.iter().filter(|(_, input)| input.fate == Fate::Created);
    let made_files = made.filter_map(|(path, _)| Some(path.file_name()?.to_str()?.to_owned()));
    let blank = Doubts { made_files: made_files.collect(), ..Doubts::default() };
    let mut known = blank.clone();
    known.names.extend(lasting_tables(steps).map(|name| (name.to_owned(), Doubt::ChangedData)));

    let mut read_scripts = HashMap::<(&BTreeSet<PathBuf>, _), _>::new();
    let mut processes = HashMap::new();
    let mut found: Vec<Option<Doubt>> = Vec::new();
    let mut typed = String::new();
    for (index, step) in steps.iter().enumerate() {
        let used = &inputs.by_step[index];
        let is_stale = |path| match inputs.all[path].fate {
            Fate::Edited { at_ms } => step.span.end < at_ms,
            fate => fate == Fate::Changed,
        };
        let changed = used.iter().any(is_stale).then_some(Doubt::ChangedData);
        let (of_scripts, from_scripts) =
            read_scripts.entry((used, changed.is_some())).or_insert_with(|| {
                blank.clone().read_scripts(inputs.scripts(index).collect(), changed)
            });
        known.names.extend(from_scripts.names.clone());
        let made = used.iter().filter_map(|path| known.names.get(path.file_name()?.to_str()?));
        let of_files = made.copied().max().max(changed).max(*of_scripts);

        let before = index.checked_sub(1).map(|before| (&steps[before], found[before]));
        let inherited = before.filter(|(it, _)| answers(it, step)).and_then(|(_, doubt)| doubt);
        if !before.is_some_and(|(before, _)| continues(before, &typed, step)) {
            typed.clear();
        } else if steps[index - 1].action != Some("raw") {
            typed.push('\n');
        }
        typed += &step.text;
        // How far it had come when it was stopped is a matter of time.
        let cut_short = step.is_running.then_some(Doubt::Chance);
        let of_text = known.clone().read(&typed, step.is_shell(), None);
        known.read(&typed, step.is_shell(), of_files.max(cut_short));

        if step.is_launch && !THEN_REPL.is_match(&step.text) {
            processes.insert(step.pid, of_files);
        }
        let of_process = processes.get(&step.pid).copied().flatten();
        let doubt = of_text.max(of_files).max(of_process).max(inherited);
        if !step.output.trim().is_empty() {
            known.set("_", doubt);
        }
        found.push(doubt);
    }
    found
}

/// Whether `step` gets more of the output of `before`, which was still at work or asking.
fn answers(before: &SavedStep, step: &SavedStep) -> bool {
    let is_within_cell = before.is_cell() && !step.is_cell();
    before.is_running || is_within_cell || before.text.contains("input(")
}

/// Whether `step` types more of the statement that has been `typed` so far.
fn continues(before: &SavedStep, typed: &str, step: &SavedStep) -> bool {
    let program = step.program.as_str();
    let is_sql = SERVER_CLIENTS.contains(&program) || FILE_CLIENTS.contains(&program);
    let is_open_sql = is_sql && !typed.trim_end().ends_with(';') && !typed.starts_with(['.', '\\']);
    let is_unsent =
        before.action == Some("raw") && before.keys.is_empty() && !typed.ends_with('\n');
    let may_be_open = !before.is_launch && !step.is_cell() && before.output.trim().is_empty();
    is_unsent || may_be_open && (is_open_sql || statements::goes_on(typed, &step.text))
}

/// The tables on a server that the session wrote to, which a replay will find written.
fn lasting_tables(steps: &[SavedStep]) -> impl Iterator<Item = &str> {
    let on_server = steps.iter().skip_while(|step| {
        !SERVER_CLIENTS.contains(&step.program.as_str()) && !USES_SERVER.is_match(&step.text)
    });
    let writes = on_server.flat_map(|step| SQL_WRITE.captures_iter(&step.text));
    let (temporary, lasting): (Vec<_>, Vec<_>) = writes
        .map(|found| found.extract::<1>())
        .partition(|(sql, _)| sql.to_lowercase().contains(" temp"));
    let is_temporary = move |table: &&str| temporary.iter().any(|(_, [name])| name == table);
    lasting.into_iter().map(|(_, [table])| table).filter(move |table| !is_temporary(table))
}

impl Doubts {
    /// Returns the doubt about running them, and about the names that they define.
    fn read_scripts(
        mut self,
        scripts: Vec<(&str, bool)>,
        least: Option<Doubt>,
    ) -> (Option<Doubt>, Self) {
        /// A function may be defined after its caller, or in another file.
        const PASSES: usize = 4;
        let mut doubt = None;
        for _ in 0..PASSES {
            let known = self.names.len();
            for (text, is_shell) in &scripts {
                doubt = doubt.max(self.read(text, *is_shell, least));
            }
            if self.names.len() == known {
                break;
            }
        }
        (doubt, self)
    }

    /// Returns the doubt about what the code prints. All that it sets is in `least` doubt.
    fn read(&mut self, code: &str, is_shell: bool, least: Option<Doubt>) -> Option<Doubt> {
        let mut overall = None;
        for statement in statements::split(code) {
            self.read_imports(&statement);
            let statement = IMPORT.replace_all(&statement, "");
            self.seeded.extend(sources::seeded_by(&statement));
            let defined = statements::defined(&statement);
            let replaced = defined.or(statements::replaced_by(&statement));
            let used = replaced.map_or(statement.to_string(), |it| statement.replacen(it, "", 1));
            let doubt = self.about(&used, is_shell).max(least);
            if let Some(name) = replaced {
                self.set(name, doubt);
            }
            if defined.is_some() {
                continue;
            }
            overall = overall.max(doubt);
            let Some(doubt) = doubt else { continue };
            let is_made = |name: &&str| self.made_files.iter().any(|made| made == name);
            let files: Vec<_> = file_names(&statement).filter(is_made).collect();
            for name in statements::set_by(&statement).into_iter().chain(files) {
                self.set(name, self.names.get(name).copied().max(Some(doubt)));
            }
        }
        overall
    }

    fn read_imports(&mut self, statement: &str) {
        for import in IMPORT.captures_iter(statement) {
            let module = import.get(1).map_or("", |module| module.as_str());
            let is_chancy =
                |path: &str| path.rsplit('.').next().is_some_and(sources::is_chancy_module);
            for item in import[2].trim_matches(['(', ')']).split(',') {
                let words: Vec<_> = item.split_whitespace().collect();
                let (Some(name), Some(alias)) = (words.first(), words.last()) else { continue };
                if name == alias && module.is_empty() {
                    continue;
                }
                let doubt = match is_chancy(module) || is_chancy(name) {
                    true => Some(Doubt::Chance),
                    false if name == alias => continue,
                    false => self.about(&format!("{name}()"), false),
                };
                self.set(alias, doubt);
            }
        }
    }

    fn about(&self, code: &str, is_shell: bool) -> Option<Doubt> {
        let gravest = |code: &str| {
            let names = statements::names(code).chain(file_names(code));
            names.filter_map(|name| self.names.get(name).copied()).max()
        };
        let chance =
            sources::draws_on_chance(code, is_shell, &self.seeded).then_some(Doubt::Chance);
        let ordered = sources::where_order_matters(code);
        let order = sources::is_unordered(&ordered).then_some(Doubt::Order).max(gravest(&ordered));
        gravest(code).filter(|doubt| *doubt != Doubt::Order).max(chance).max(order)
    }

    fn set(&mut self, name: &str, doubt: Option<Doubt>) {
        match doubt {
            Some(doubt) => self.names.insert(name.to_owned(), doubt),
            None => self.names.remove(name),
        };
    }
}

fn file_names(code: &str) -> impl Iterator<Item = &str> {
    FILE_NAME.find_iter(code).map(|name| name.as_str())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    /// The doubt about the last of some inputs, which `¶` parts. A shell's begin with `$ `.
    fn doubt_after(inputs: &str) -> Option<Doubt> {
        let mut known = Doubts { made_files: vec!["out.txt".to_owned()], ..Doubts::default() };
        let read =
            |input: &str| known.read(input.trim_start_matches("$ "), input.starts_with("$ "), None);
        inputs.split(" ¶ ").map(read).last().flatten()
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
    #[case("$ echo $RANDOM > out.txt ¶ $ cat out.txt")]
    fn chance_is_found(#[case] inputs: &str) {
        assert_eq!(doubt_after(inputs), Some(Doubt::Chance));
    }

    #[rstest]
    #[case("list({'a', 'b'})")]
    #[case("s = set(words) ¶ ' '.join(s)")]
    #[case("len(words), list(set(words))")]
    #[case("os.listdir('data')")]
    fn order_is_in_doubt(#[case] inputs: &str) {
        assert_eq!(doubt_after(inputs), Some(Doubt::Order));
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
    #[case("s = set(words) ¶ sorted(s), len(s)")]
    #[case("{'a': 1, 'b': 2}")]
    #[case("select id, date from orders;")]
    #[case("date = 3 ¶ date")]
    #[case("$ ls data && wc -l data/date.csv")]
    fn the_rest_is_stable(#[case] inputs: &str) {
        assert_eq!(doubt_after(inputs), None);
    }
}
