//! The same scripts and seed must leave the same rows, whether pgbench or the driver runs them.

use crate::{PROTOCOLS, load, seeded_runner, target};
use patchbench_driver::{Load, Script, Sessions};
use patchbench_model::Protocol;
use patchbench_testkit::{Postgres, USER, output_of};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use std::process::Command;

fn server() -> Postgres {
    let postgres = Postgres::start();
    postgres.query(USER, "CREATE TABLE log (n serial, client int, value text)");
    postgres
}

fn pgbench(postgres: &Postgres, scripts: &[(&str, u32)], load: &Load, times: usize) -> Command {
    let Load { protocol, clients, seed, .. } = load;
    let mut command = postgres.command("pgbench");
    let options =
        format!("-n -M {protocol} -c {clients} -j {clients} -t {times} --random-seed={seed}");
    command.current_dir(postgres.socket_dir()).args(options.split(' '));
    command.args(load.variables.iter().map(|(name, value)| format!("-D{name}={value}")));
    for (index, (text, weight)) in scripts.iter().enumerate() {
        std::fs::write(postgres.socket_dir().join(index.to_string()), text).unwrap();
        command.arg(format!("-f{index}@{weight}"));
    }
    command
}

fn assert_same_rows(
    postgres: &Postgres,
    scripts: &[(&str, u32)],
    protocol: Protocol,
    times: usize,
) {
    let parse = |(text, weight): &(&str, u32)| (Script::parse("test.sql", text).unwrap(), *weight);
    let variables = [("padded", "007"), ("flag", "of"), ("ratio", "1.50"), ("size", "12")];
    let load = Load {
        scripts: scripts.iter().map(parse).collect(),
        variables: variables.map(|(name, value)| (name.into(), value.into())).into(),
        protocol,
        clients: 3,
        seed: 5432,
        ..load(";")
    };
    let take_rows = || {
        let sql = "WITH gone AS (DELETE FROM log RETURNING *) \
                   SELECT client, quote_nullable(value) FROM gone ORDER BY client, n";
        postgres.query(USER, sql)
    };
    output_of(&mut pgbench(postgres, scripts, &load, times));
    let theirs = take_rows();
    let mut sessions = Sessions::open(&load, &target(postgres, USER)).unwrap();
    (0..times).for_each(|_| drop(sessions.run_once().unwrap()));
    let ours = take_rows();
    for (ours, theirs) in ours.lines().zip(theirs.lines()) {
        assert_eq!(ours, theirs, "{protocol}");
    }
    assert!(!ours.is_empty() && ours.len() == theirs.len());
}

/// A script that logs each expression's number and value.
fn logging<'a>(expressions: impl Iterator<Item = &'a str>) -> String {
    let log = |(index, expression)| {
        format!(
            "\\set v {expression}\nINSERT INTO log VALUES (DEFAULT, :client_id, '{index}= :v');\n"
        )
    };
    expressions.enumerate().map(log).collect()
}

#[test]
fn functions_distributions_and_variables_agree_bit_for_bit() {
    let expressions = "random(1, 100000 * :scale); random(5, 5); random(-4611686018427387904, 4611686018427387902)
        random_exponential(1, 1000000, 2.5); random_gaussian(-1000000, 1000000, 2); random_zipfian(1, 1000000, 1.2)
        random_zipfian(3, 3, 2); hash(:v); hash_murmur2(-3, 4); hash_fnv1a(random(-99, 99)); hash_fnv1a(1, -2)
        permute(random(0, 999), 1000); permute(-5, 9223372036854775807, :v); permute(7, 2); permute(7, 1); permute(3, 64)
        :default_seed; :random_seed; :padded + 1; :flag; :ratio; :size / 5; random(1, 9) > random(1, 9)
        -9223372036854775808; -9223372036854775808 % -1; int(2.5); int(-3.5); 7.6 % 3; 1e15; 1e14; .00001; 0.0001; 1.e3
        123456789012345678.0; 999999999999999.9; 1 / 3.0; pi(); exp(1); ln(0); sqrt(-1); 1 / 0.0; 0.0 * -1; POWER(2, 0.5); pow(2, 10)
        least(3, 2.0, 1); greatest(1, 2, 3, 4, 5); greatest(10000000000000000, 1.0); abs(-3); abs(-3.5); double(3) / 2; mod(-7, 3); debug(4)
        null or true; false and 1; true or 1 / 0 = 1; not null; null is null; 1 is not true; 1 notnull; null + 1 isnull
        case when 0 then 1 end; case when null then 1 when 0.5 then 2 else 3 end; 1 << 62 >> 3; 2 * ~ 1 + 3; 1 + \\\t2";
    let script = logging(expressions.split([';', '\n'])).replace("\\\t", "\\\n");
    assert_same_rows(&server(), &[(&script, 1)], Protocol::Simple, 20);
}

/// Without parentheses around operands, so that precedence decides.
fn any_expression() -> impl Strategy<Value = String> {
    let leaves = vec!["1", "2", "7", "0", "2.5", "random(4, 4)", ":size", "true", "null", "-3"];
    select(leaves).prop_map(String::from).prop_recursive(4, 16, 2, |inner| {
        let infix = "+ - * / % & | # << >> < <= = <> != > >= and or".split(' ');
        let others = [
            "(A)",
            "-A",
            "~A",
            "not A",
            "A is null",
            "A is not false",
            "least(A, B)",
            "int(A)",
            "case when A then B end",
        ];
        let forms =
            Vec::from_iter(infix.map(|word| format!("A {word} B")).chain(others.map(String::from)));
        (select(forms), inner.clone(), inner)
            .prop_map(|(form, a, b)| form.replace('A', &a).replace('B', &b))
    })
}

#[test]
fn random_expressions_get_the_same_value_or_are_refused_by_both() {
    let postgres = server();
    let (mut runner, strategy) = (seeded_runner(1), any_expression());
    let (mut accepted, mut refused) = (Vec::new(), 0);
    for _ in 0..250 {
        let expression = strategy.new_tree(&mut runner).unwrap().current();
        let text = format!("\\set size 12\n\\set v {expression}\n");
        let runs = |script| {
            Sessions::open(&Load::of(script), &target(&postgres, USER)).unwrap().run_once().is_ok()
        };
        if !Script::parse("test.sql", &text).is_ok_and(runs) {
            let status = pgbench(&postgres, &[(&text, 1)], &load(";"), 1).output().unwrap().status;
            assert!(!status.success(), "only pgbench accepts {expression}");
            refused += 1;
        } else {
            accepted.push(expression);
        }
    }
    assert!(accepted.len() > 100 && refused > 20);
    let script = logging(accepted.iter().map(String::as_str));
    assert_same_rows(&postgres, &[(&script, 1)], Protocol::Simple, 1);
}

const BRANCHES: &str = r"-- a comment; with a semicolon
\set n random(1, 6)
\if :n = 1
  INSERT INTO log VALUES (DEFAULT, :client_id, 'one');
\elif :n < 5
  \if :n % 2
    SELECT :n::int * 2 AS twice, true AS yes \gset got_
    \set n :got_twice + case when :got_yes then 100 end
    INSERT INTO log VALUES (DEFAULT, :client_id, :n);
  \endif
\else
  SELECT i AS last FROM generate_series(1, :n::int) i \aset
  SELECT 0 AS last WHERE false \aset
  \sleep :last us
  INSERT INTO log VALUES (DEFAULT, :client_id, :last)
\endif
";

const QUOTES: &str = r#"INSERT INTO log VALUES (DEFAULT, :client_id,
  'a;''b\' || E'c\';' || $$;\set$$ || $x$ $$; $x$ /* ; /* \if */ ' */ -- ' ;
  || (SELECT 1 AS "a;""b") || (ARRAY[1, 2])[1:2]::text);
;
\SLEEP 1ms
"#;

#[test]
fn branches_quotes_and_weights_agree_in_every_protocol() {
    let postgres = server();
    let windows = QUOTES.replace('\n', "\r\n");
    for protocol in PROTOCOLS {
        let scripts = [(BRANCHES, 5), ("SELECT 1 / 0", 0), (QUOTES, 1), (&windows, 1)];
        assert_same_rows(&postgres, &scripts, protocol, 40);
    }
}

#[test]
fn joined_statements_and_substitution_in_quotes_agree() {
    let script = r"CREATE OR REPLACE FUNCTION pg_temp.f() RETURNS int BEGIN ATOMIC
          SELECT 1; SELECT CASE WHEN true THEN 2 END; END;
        SELECT 1 AS a \; SELECT 2 AS b, NULL AS f \gset
        SELECT 3 AS c \; SELECT 4 AS d WHERE false \; SELECT 5 AS e \aset
        INSERT INTO log VALUES (DEFAULT, :client_id, ':a :b :c :d :e :f ::b :::b :padded :ratio' || pg_temp.f());";
    assert_same_rows(&server(), &[(script, 1)], Protocol::Simple, 2);
}

#[test]
fn pipelines_agree() {
    let postgres = server();
    let insert = "INSERT INTO log VALUES (DEFAULT, :client_id, concat(:n::int, :undefined::text));\n\\set n random(1, 99)\n";
    let version: u32 = postgres.query(USER, "SHOW server_version_num").parse().unwrap();
    let sync = if version >= 170_000 { "\\syncpipeline\n" } else { "" };
    let script = format!(
        "\\set n 0\n\\startpipeline\n{insert}{insert}{sync}{insert}\\endpipeline\n{insert}"
    );
    for protocol in [Protocol::Extended, Protocol::Prepared] {
        assert_same_rows(&postgres, &[(&script, 1)], protocol, 5);
    }
}
