//! Reads the file and the environment, and says where a mistake is.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use serde_path_to_error::Segment;
use toml::de::DeTable;
use toml::{Table, Value};

use super::{Config, Mistake, StartupKeys, defaults};

const PREFIX: &str = "REMGPU__";

/// Where settings came from.
struct Sources<'a> {
    path: Option<&'a Path>,
    text: &'a str,
    /// Each variable's name, and the key that it sets.
    variables: Vec<(String, Vec<String>)>,
}

impl Config {
    /// Reads and checks a file, if there is one, with the overrides in the environment.
    pub fn load(path: Option<&Path>) -> io::Result<Self> {
        let read = |path: &Path| {
            fs::read_to_string(path).map_err(|error| {
                io::Error::new(error.kind(), format!("{}: {error}", path.display()))
            })
        };
        let text = path.map(read).transpose()?.unwrap_or_default();
        let variables = env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Self::parse(path, text.trim_start_matches('\u{feff}'), variables).map_err(io::Error::other)
    }

    fn parse(
        path: Option<&Path>,
        text: &str,
        variables: impl Iterator<Item = (String, String)>,
    ) -> Result<Self, String> {
        let mut sources = Sources { path, text, variables: Vec::new() };
        // The error's own display quotes the line, which may hold a token.
        let mut table: Table = text.parse().map_err(|error: toml::de::Error| {
            let start = error.span().map_or(0, |span| span.start);
            format!("{}: {}{}", sources.line(start), sources.key_on_line(start), error.message())
        })?;
        for (name, value) in variables {
            let Some(key) = name.strip_prefix(PREFIX) else { continue };
            let key = set(&mut table, key, &value)
                .ok_or_else(|| format!("{name}: it goes inside a key that is not a table"))?;
            sources.variables.push((name, key));
        }
        let startup_keys = StartupKeys::of(&table);
        let read = |table: Table| -> Result<Self, String> {
            serde_path_to_error::deserialize(table)
                .map_err(|error| sources.explain(&mistake(&error)))
        };
        // First as it was written, so that a mistake in a default is not blamed on a tenant.
        read(table.clone())?;
        defaults::apply(&mut table);
        let mut config = read(table)?;
        config.resolve_paths(path.and_then(Path::parent).unwrap_or("".as_ref()));
        config.source = path.map(Into::into);
        config.startup_keys = startup_keys;
        config.check().map_err(|mistake| sources.explain(&mistake)).map(|()| config)
    }

    fn resolve_paths(&mut self, base: &Path) {
        let tls = self.tls.iter_mut().flat_map(|tls| {
            [&mut tls.certificate, &mut tls.key].into_iter().chain(&mut tls.client_ca)
        });
        let paths = tls
            .chain(self.oidc.values_mut().map(|provider| &mut provider.keys))
            .chain(&mut self.unix_socket)
            .chain(&mut self.state_dir)
            .chain(&mut self.kernel_cache)
            .chain(&mut self.workers.readable_paths)
            .chain(&mut self.workers.cuda_library_paths);
        paths.for_each(|path: &mut PathBuf| *path = base.join(&path));
    }
}

/// Sets the key that the rest of a variable's name spells, and returns it.
fn set(mut table: &mut Table, name: &str, value: &str) -> Option<Vec<String>> {
    let mut key = Vec::new();
    let mut parts = name.split("__").peekable();
    while let Some(part) = parts.next() {
        // A variable's name cannot hold every character that a tenant's can.
        let known =
            table.keys().find(|known| known.replace(['-', '.'], "_").eq_ignore_ascii_case(part));
        let part = known.cloned().unwrap_or_else(|| part.to_lowercase());
        key.push(part.clone());
        if parts.peek().is_none() {
            table.insert(part, value.parse().unwrap_or_else(|_| Value::from(value)));
            break;
        }
        table = table.entry(part).or_insert_with(|| Table::new().into()).as_table_mut()?;
    }
    Some(key)
}

fn mistake(error: &serde_path_to_error::Error<toml::de::Error>) -> Mistake {
    let name = |segment: &Segment| {
        if let Segment::Map { key } = segment { Some(key.clone()) } else { None }
    };
    let (key, problem): (Vec<_>, _) =
        (error.path().iter().filter_map(name).collect(), error.inner().message());
    // A wrong value is quoted, and may be a token in the wrong place.
    let problem = match problem
        .strip_prefix("invalid type: string \"")
        .and_then(|rest| rest.rsplit_once("\", "))
    {
        Some((_, expected)) => format!("it is a string; {expected}"),
        None => problem.into(),
    };
    Mistake { key, problem }
}

impl Sources<'_> {
    fn line(&self, byte: usize) -> String {
        let line = self.text.bytes().take(byte).filter(|&letter| letter == b'\n').count() + 1;
        format!("{}, line {line}", self.path.unwrap_or("the configuration".as_ref()).display())
    }

    /// What precedes a `=` is a key only if it starts a statement. Otherwise it may be a token.
    fn key_on_line(&self, byte: usize) -> String {
        let start =
            self.text.get(..byte).and_then(|before| before.rfind('\n')).map_or(0, |end| end + 1);
        let (before, rest) = self.text.split_at(start);
        let is_key = |key: &&str| {
            DeTable::parse(before).is_ok()
                && DeTable::parse(&format!("{key}= 0")).is_ok()
                && !key.contains('#')
        };
        let key = rest.lines().next().and_then(|line| Some(line.split_once('=')?.0));
        key.filter(is_key).map_or_else(String::new, |key| format!("{:.30}: ", key.trim()))
    }

    fn explain(&self, mistake: &Mistake) -> String {
        let named = |is_match: &dyn Fn(&[String]) -> bool| {
            self.variables.iter().rfind(|(_, key)| is_match(key)).map(|(name, _)| name.clone())
        };
        let place = named(&|key| mistake.key.starts_with(key))
            .or_else(|| self.find(&mistake.key).map(|byte| self.line(byte)))
            .or_else(|| named(&|key| key.starts_with(&mistake.key)))
            .or_else(|| self.find_parent(&mistake.key).map(|byte| self.line(byte)));
        place.map_or_else(|| mistake.to_string(), |place| format!("{place}: {mistake}"))
    }

    /// serde also takes a table's values as a list, where they have no keys of their own.
    fn find_parent(&self, key: &[String]) -> Option<usize> {
        (1..key.len()).rev().find_map(|length| self.find(&key[..length]))
    }

    fn find(&self, key: &[String]) -> Option<usize> {
        let root = DeTable::parse(self.text).ok()?;
        let mut table = Some(root.get_ref());
        let mut start = None;
        for part in key {
            let (name, value) = table?.iter().find(|(name, _)| name.get_ref() == part)?;
            table = value.get_ref().as_table();
            start = Some(name.span().start);
        }
        start
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str, variables: &[(&str, &str)]) -> Result<Config, String> {
        Config::parse(
            Some("etc/r.toml".as_ref()),
            text,
            variables.iter().map(|&(name, value)| (name.into(), value.into())),
        )
    }

    #[test]
    fn every_key_of_the_example_is_real() {
        let is_setting = |line: &&str| {
            line.split_once(" = ").is_some_and(|(key, _)| !key.contains(' '))
                || line.starts_with('[')
        };
        let lines =
            Config::EXAMPLE.lines().map(|line| line.trim_start_matches("# ")).filter(is_setting);
        let config: Config = toml::from_str(&lines.collect::<Vec<_>>().join("\n")).unwrap();
        assert_eq!(config.tenants["research"].quota.job_data, Some(100 << 30));
        assert_eq!(parse(Config::EXAMPLE, &[]).unwrap().listen, "127.0.0.1:50051");
    }

    #[test]
    fn variables_override_the_file() {
        let variables = [
            ("REMGPU__TENANTS__A_TEAM__QUOTA__DEVICE_MEMORY", "2 GiB"),
            ("REMGPU__WORKERS__MAX", "3"),
            ("REMGPU__LISTEN", "[::1]:7"),
        ];
        let config =
            parse("state_dir = 'state'\n[tenants.a-team.quota]\ndevice_memory = 1", &variables)
                .unwrap();
        assert_eq!(
            (config.tenants["a-team"].quota.device_memory, config.workers.max),
            (Some(2 << 30), 3)
        );
        assert_eq!((&*config.listen, config.state_dir), ("[::1]:7", Some("etc/state".into())));
        assert!(
            parse("", &[("REMGPU__WORKERS__MAX", "many")])
                .unwrap_err()
                .starts_with("REMGPU__WORKERS__MAX: workers.max")
        );
        assert!(
            parse("", &[("REMGPU__WORKRS__MAX", "1")])
                .unwrap_err()
                .starts_with("REMGPU__WORKRS__MAX: workrs")
        );
    }

    #[test]
    fn a_mistake_names_its_key_and_line_and_no_secret() {
        for (text, expected) in [
            ("\n[tenants.a]\nwieght = 2", "line 3: tenants.a.wieght: unknown field"),
            ("[tenants.a]\n\nweight = 0", "line 3: tenants.a.weight: must be"),
            ("[tenants.a]\nweight = -1", "line 2: tenants.a.weight"),
            (
                "[tenants.a.quota]\ndevice_memory = 'lots'",
                "line 2: tenants.a.quota.device_memory: give a size",
            ),
            ("[tenants.a]\ndevices = ['gpu']", "line 2: tenants.a.devices: give cuda"),
            ("[tenants.a]\ntokens = ['SECRET']", "line 2: tenants.a.tokens: each must be a hash"),
            ("[tenants.a]\ntokens = 'SECRET'", "line 2: tenants.a.tokens: it is a string"),
            ("[tenants.a]\ntokens = [SECRET]", "line 2: tokens: "),
            ("[tenants.a]\ntokens = [\n'SECRET', weight = 2", "line 3: "),
            ("[tenants.a]\ntokens = [\nSECRET=]", "line 3: "),
            ("[tenants.a]\ntokens ['SECRET'] # weight = 2", "line 2: "),
            ("[tenants.a # SECRET=", "line 1: "),
            (
                "[tenants.a]\nunix_users = [1]\n[tenants.b]\nunix_users = [1]",
                "line 4: tenants.b.unix_users: one of these belongs to a",
            ),
            ("[tenants.'a b']", "line 1: tenants.a b: a name has"),
            (
                "[tls]\ncertificate = 'none.pem'\nkey = 'none.key'",
                "line 2: tls.certificate: etc/none.pem",
            ),
            ("\n[tls]\nkey = 'k'", "line 2: tls: missing field `certificate`"),
            ("\njobs = [1, 0]", "line 2: jobs.max_attempts: must be"),
            ("[workers]\nenvironment = ['A=SECRET']", "line 2: workers.environment: give only"),
            ("listen = '50051'", "line 1: listen: give HOST:PORT"),
        ] {
            let message = parse(text, &[]).unwrap_err();
            assert!(
                message.starts_with("etc/r.toml, ")
                    && message.contains(expected)
                    && !message.contains("SECRET"),
                "{message}"
            );
        }
    }
}
