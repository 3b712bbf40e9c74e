//! Patches and differences: what RFC 6902 says, and that nothing else in the text moves.

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::Value;
use sppd_sync_domain::*;

fn json(text: &str) -> Json {
    Json::parse(text.as_bytes()).unwrap()
}

fn patched(payload: &str, operations: &str) -> String {
    let result = Patch::parse(&format!("[{operations}]")).unwrap().apply(&json(payload), 300);
    result.map_or_else(|misfit| misfit.to_string(), |patched| patched.as_str().to_owned())
}

#[test]
fn a_patch_keeps_order_digits_and_whitespace() {
    let payload = "{ \"z\": 1.10,\r\n \"unit\" : \"pza\", \"10\": 1234567890123456789012345, \"a\": [1E+2, -0.0] }";
    let operation = r#"{"op":"replace","path":"/unit","value":2.50}"#;
    assert_eq!(patched(payload, operation), payload.replace("\"pza\"", "2.50"));
}

#[test]
fn each_operation_does_what_the_rfc_says() {
    let payload = r#"{"a":1,"l":[1,2],"o":{},"m~/":0}"#;
    for (operation, expected) in [
        (r#""add","path":"/n","value":null"#, r#"{"a":1,"l":[1,2],"o":{},"m~/":0,"n":null}"#),
        (r#""add","path":"/a","value":7"#, r#"{"a":7,"l":[1,2],"o":{},"m~/":0}"#),
        (r#""add","path":"/o/\"","value":7"#, r#"{"a":1,"l":[1,2],"o":{"\"":7},"m~/":0}"#),
        (r#""add","path":"/l/0","value":7"#, r#"{"a":1,"l":[7,1,2],"o":{},"m~/":0}"#),
        (r#""add","path":"/l/2","value":7"#, r#"{"a":1,"l":[1,2,7],"o":{},"m~/":0}"#),
        (r#""add","path":"/l/-","value":7"#, r#"{"a":1,"l":[1,2,7],"o":{},"m~/":0}"#),
        (r#""add","path":"","value":{}"#, "{}"),
        (r#""remove","path":"/a""#, r#"{"l":[1,2],"o":{},"m~/":0}"#),
        (r#""remove","path":"/m~0~1""#, r#"{"a":1,"l":[1,2],"o":{}}"#),
        (r#""remove","path":"/l/1""#, r#"{"a":1,"l":[1],"o":{},"m~/":0}"#),
        (r#""move","from":"/a","path":"/o/b""#, r#"{"l":[1,2],"o":{"b":1},"m~/":0}"#),
        (r#""move","from":"/l/0","path":"/l/1""#, r#"{"a":1,"l":[2,1],"o":{},"m~/":0}"#),
        (r#""move","from":"/a","path":"/a""#, payload),
        (r#""copy","from":"/l","path":"/a""#, r#"{"a":[1,2],"l":[1,2],"o":{},"m~/":0}"#),
        (r#""absent","path":"/o/b/c""#, payload),
        (r#""absent","path":"/a""#, "/a is 1, and the patch expects nothing there"),
        (r#""test","path":"/a","value":"1""#, r#"/a is 1, and the patch expects "1""#),
        (r#""replace","path":"/n","value":7"#, "/n does not exist"),
        (r#""remove","path":"/l/01""#, "/l/01 does not exist"),
        (r#""add","path":"/n/m","value":7"#, "/n does not exist"),
        (r#""add","path":"/l/3","value":7"#, "nothing can be added at /l/3"),
        (r#""add","path":"/a/b","value":7"#, "nothing can be added at /a/b"),
    ] {
        assert_eq!(patched(payload, &format!(r#"{{"op":{operation}}}"#)), expected, "{operation}");
    }
    assert!(patched(r#"{"a":1,"a":2}"#, r#"{"op":"remove","path":"/a"}"#).contains("ambiguous"));
    let doubling = [r#"{"op":"copy","from":"/l","path":"/l/-"}"#; 100].join(",");
    assert_eq!(patched(payload, &doubling), "the payload would have more than 300 bytes");
}

#[test]
fn a_test_compares_values_exactly_and_not_their_spelling() {
    for (stored, tested, is_equal) in [
        ("1.10", "1.1", true),
        ("100", "1E+2", true),
        ("0.05", "5e-2", true),
        ("-0.0", "0", true),
        (r#""\u00f1""#, r#""ñ""#, true),
        (r#"{"a":1,"b":[2.0]}"#, r#"{ "b":[2], "a":1 }"#, true),
        ("1234567890123456789012345", "1234567890123456789012346", false),
        ("-1", "1", false),
        ("10", "1", false),
        ("[1,2]", "[2,1]", false),
        ("{}", "[]", false),
        (r#"{"a":1}"#, r#"{"a":1,"b":1}"#, false),
        ("null", "false", false),
    ] {
        let payload = format!(r#"{{"v":{stored}}}"#);
        let result = patched(&payload, &format!(r#"{{"op":"test","path":"/v","value":{tested}}}"#));
        assert_eq!(result == payload, is_equal, "{stored} and {tested}");
    }
}

#[test]
fn a_malformed_patch_is_refused_with_its_cause() {
    let too_many = format!("[{}]", [r#"{"op":"remove","path":"/a"}"#; 101].join(","));
    for (text, cause) in [
        ("{}", "not a JSON Patch"),
        ("[]", "has 0 operations"),
        (&too_many, "has 101 operations"),
        (r#"[{"op":"set","path":"/a"}]"#, "unknown variant `set`"),
        (r#"[{"op":"remove","path":"a"}]"#, "not a JSON Pointer"),
        (r#"[{"op":"remove","path":"/a~"}]"#, "not a JSON Pointer"),
        (r#"[{"op":"remove","path":""}]"#, "removes the whole payload"),
        (r#"[{"op":"remove","path":"/a"},{"op":"add","path":"/a"}]"#, "operation 2 of the patch needs a \"value\""),
        (r#"[{"op":"copy","path":"/a"}]"#, "needs a \"from\""),
        (r#"[{"op":"move","from":"/a","path":"/a/b"}]"#, "into itself"),
    ] {
        let error = Patch::parse(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn the_patch_of_a_fix_spares_other_values_unless_its_tests_are_dropped() {
    for before in [r#"{"unit":"pza"}"#, "{}"] {
        let patch = Patch::between(&json(before), &json(r#"{"unit":"PZA"}"#)).unwrap();
        let other = json(r#"{"unit":"kgs"}"#);
        assert!(matches!(patch.apply(&other, 99), Err(Misfit::Unexpected { .. })));
        assert_eq!(patch.without_tests().unwrap().apply(&other, 99).unwrap().as_str(), r#"{"unit":"PZA"}"#);
    }
}

#[test]
fn differences_are_of_values_and_digits_and_are_bounded() {
    let list = |before: &str, after: &str| {
        let show = |Change { path, before, after }| {
            format!("{path} {} {}", before.unwrap_or_default(), after.unwrap_or_default())
        };
        Changes::between(&json(before), &json(after)).shown.into_iter().map(show).collect::<Vec<_>>()
    };
    assert_eq!(list(r#"{"a":"\u00f1","b":[1]}"#, "{\n\"b\": [ 1 ], \"a\": \"ñ\"}"), [""; 0]);
    assert_eq!(
        list(r#"{"p":1.10,"x/y":0,"o":{"l":[1,2],"m":[1]}}"#, r#"{"p":1.1,"o":{"l":[1,3],"m":[1, 2]},"n":null}"#),
        ["/p 1.10 1.1", "/x~1y 0 ", "/o/l/1 2 3", "/o/m [1] [1,2]", "/n  null"]
    );
    let many = |value: &str| json(&format!("[{}]", [value; 150].join(",")));
    let Changes { shown, total } = Changes::between(&many("0"), &many(&format!("\"{}\"", "ñ".repeat(600))));
    assert_eq!((shown.len(), total, shown[0].after.clone()), (100, 150, Some(format!("\"{}…", "ñ".repeat(511)))));
}

#[test]
fn indenting_changes_only_whitespace() {
    let expected = "{\n  \"a\": [\n    1.10,\n    {}\n  ],\n  \"b, \\\"{\": []\n}";
    assert_eq!(json(r#"{"a" :[1.10,{ }],"b, \"{":[]}"#).indented().as_str(), expected);
}

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![Just(Value::Null), (0..3).prop_map(Value::from), "[a\\\\\",} ]{0,2}".prop_map(Value::from)];
    leaf.prop_recursive(3, 12, 3, |inner| {
        let members = prop::collection::btree_map("[a~/0\"]{0,1}", inner.clone(), 0..4);
        prop_oneof![prop::collection::vec(inner, 0..3).prop_map(Value::from), members.prop_map(Value::from_iter)]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_patch_between_two_values_turns_one_into_the_other(before in value(), after in value()) {
        let (old, new) = (json(&before.to_string()).indented(), json(&after.to_string()));
        let reached = Patch::between(&old, &new).map_or(old.clone(), |patch| {
            Patch::parse(&patch.to_text()).unwrap().apply(&old, usize::MAX).unwrap()
        });
        prop_assert_eq!(serde_json::from_str::<Value>(reached.as_str()).unwrap(), after);
    }
}
