//! What in a piece of code gives another result each time that it runs.

use std::sync::LazyLock;

use regex::Regex;

use super::regex;

/// A generator that a seed makes repeatable. Its group is the generator's name.
static GENERATOR: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"\b((?:np\.|numpy\.)?random)\.(?:(?:Random|RandomState|default_rng)\((?:seed *= *)?\d|\w+)",
    )
});
static SEEDS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b((?:np\.|numpy\.)?random)\.seed\((?:\d+|[A-Z_]+)\)"));
static CHANCE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x)
        # Chance
        \b(secrets|tempfile|faker)\.\w | \buuid[1467]\b | \b(Math|torch|crypto)\.(rand|getRandom)
        | \b(urandom|getrandom|arc4random|default_rng|SecureRandom|random_device|thread_rng|mk[sd]temp)\b
        | (?i:\b(random(blob)?|rand|gen_random_uuid|uuid(_generate_v\d)?|newid|runif|rnorm)\()
        | \.sample\([^=)]*\) | \$\{?S?RANDOM\b | (^|[^.\w])rand\b
        # The clock
        | \b(time|perf_counter|monotonic|process_time|thread_time|clock)(_ns)?\(
        | \b(localtime|gmtime|ctime|asctime|gettimeofday|clock_gettime|hrtime|timeit|cProfile)\b
        | \btime\.strftime | \bnew\ Date\b(\(\)|[^(]|$) | \b(Time|Instant|SystemTime)(\.|::)now
        | (?i:\b(now|utcnow|today|sysdate|getdate|curdate|curtime|unixepoch|unix_timestamp|age)\()
        | (?i:\b(current_(timestamp|date|time)|localtimestamp|\w+_timestamp\(\)|explain\ analyze)|'now')
        | \$\{?(SECONDS|EPOCH\w+)\b | %%?(time|prun)\b | \b(st_[amc]time|get[amc]time|mtimeMs)
        # Processes and addresses
        | \b(getp?pid|gettid|get_ident|pg_backend_pid|connection_id|txid_current|getsockname)\b
        | \.p?pid\b | \$\$(\W|$) | \$\{?(PPID|BASHPID)\b | (^|[^.\w])(id|hash|addressof)\( | object_id
        | \binfo\ (locals|registers|frame|proc|threads|inferiors|sharedlibrary)\b | \$(pc|sp|r[a-z]{2})\b
        # The machine
        | \b(platform|psutil|resource|tracemalloc)\.\w | \bsys\.(version|executable|path\b[^.]|prefix|platform)
        | \b(gethostname|hostname\(|uname|cpu_count|getloadavg|disk_usage|getuser|getlogin|getuid|st_ino)
        | \b(getcwd|cwd\(|abspath|realpath|expanduser|homedir|__version__|__dirname\)) | \.(resolve|home)\(\)
        | \b(environ\b|getenv|process\.(env|version|memoryUsage|uptime)) | \b(listdir|scandir)\((.\..)?\)
        | \$\{?(PWD|HOME|USER|HOSTNAME|PATH|TMPDIR|BASH_VERSION)\b | /proc/ | /dev/random
        | (?i:\b(\w*version|current_user|current_database)\(\)|\bpg_stat_|\bnextval\() | %(pwd|env)\b
        | \b(urlopen|requests\.(get|post)|httpx\.\w+|fetch)\(",
    )
});
static RUNS_COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?m)^\s*(!|%%(ba)?sh|\\!|\.?shell |\.system )|= *!|subprocess|system\(|popen|execSync")
});
static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?xm)(^|[;|&(`!'"\[]|\b(shell|system|do|then|sudo)\ )\s*(
            (date|cal|time|uptime|shuf|uuidgen|mktemp|ps|pgrep|pidof|top|jobs|free|df|du|stat|pwd|realpath
             |hostname|whoami|id|uname|nproc|printenv|which|history|tty|curl|wget|ping|ss|lsof|ip)
            ([\s;|&)'"`]|$)
            | env\s*($|\|) | ls\ [^;|&]*-[a-zA-Z]*[ltis] | (ls|find\ \.)\ *\| | sort\ -R | openssl\ rand
            | git\ (status|commit|stash)
        ) | \ --version\b | \$! | [^&>]&\s*$"#,
    )
});
static UNORDERED: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?x)(^|[^.\w])(frozen)?set\( | \{\s*['"][^:{}]*,[^:{}]*\} | \{[^:{}]+\ for\ [^{}]*\}
        | \b(listdir|scandir|iterdir|r?glob|os\.walk|as_completed|imap_unordered)\( | (^|[;&]\ *)find\ [^|]*$"#,
    )
});
static ORDERS: LazyLock<Regex> = LazyLock::new(|| regex(r"\b(sorted|len|sum|min|max|any|all)\("));

/// The generators that a statement gives a fixed seed.
pub fn seeded_by(statement: &str) -> impl Iterator<Item = String> {
    SEEDS.captures_iter(statement).map(|found| found[1].to_owned())
}

/// Whether it draws on chance, the clock, a process id, an address or the machine.
pub fn draws_on_chance(statement: &str, is_shell: bool, seeded: &[String]) -> bool {
    let is_unseeded = |found: regex::Captures| {
        !seeded.iter().any(|name| *name == found[1]) && !found[0].contains('(')
    };
    if GENERATOR.captures_iter(statement).any(is_unseeded) {
        return true;
    }
    // What a generator of one's own gives depends on how it was made, which its variable tells.
    static METHOD: LazyLock<Regex> = LazyLock::new(|| regex(r"(rng|gen|\br|\))\.random\("));
    let rest = GENERATOR.replace_all(statement, "");
    let rest = METHOD.replace_all(&rest, "");
    CHANCE.is_match(&rest) || (is_shell || RUNS_COMMAND.is_match(&rest)) && COMMAND.is_match(&rest)
}

/// Whether all that is imported from this module draws on chance or the machine.
pub fn is_chancy_module(name: &str) -> bool {
    ["random", "secrets", "tempfile", "platform", "psutil"].contains(&name)
}

/// Whether it makes a set or a listing, whose order is arbitrary.
pub fn is_unordered(statement: &str) -> bool {
    UNORDERED.is_match(statement)
}

/// The statement without the calls to which the order of their argument makes no difference.
pub fn where_order_matters(statement: &str) -> String {
    let (mut kept, mut rest) = (String::new(), statement);
    while let Some(call) = ORDERS.find(rest) {
        kept += &rest[..call.start()];
        let mut depth = 1;
        rest = rest[call.end()..].trim_start_matches(|c| {
            let is_within = depth > 0;
            depth += i32::from(c == '(') - i32::from(c == ')');
            is_within
        });
    }
    kept + rest
}
