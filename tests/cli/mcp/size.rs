//! The tool list and the replies stay small.

use serde_json::{Value, json};

use super::client::{Client, each};
use crate::support::Sandbox;

#[test]
fn the_tool_list_fits_its_budget() {
    let sandbox = Sandbox::new();
    let mut client = Client::connect(&sandbox, &[]);
    let bytes = client.request("tools/list", json!({})).to_string().len();
    let tools = client.tools();
    println!("{} tools in {bytes} bytes", tools.len());
    assert!(tools.len() <= 12 && bytes <= 12_000);
    for tool in Client::connect(&sandbox, &["--toolsets", "git,data,memory"]).tools() {
        for schema in [&tool["inputSchema"], &tool["outputSchema"]] {
            assert!(schema["type"] == "object" && !schema.to_string().contains("$ref"), "{tool}");
            jsonschema::meta::validate(schema).unwrap();
        }
        let hints = &tool["annotations"];
        assert!(hints["readOnlyHint"].is_boolean() && hints["destructiveHint"].is_boolean());
    }
}

/// 500 stories of 10 tasks, and one of 5,000 that wait for its first. Every task draws a warning.
fn large_plan() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut children = Vec::new();
    let stories = (0..500).map(|number| (format!("s{number:03}"), 10));
    for (story, tasks) in stories.chain([("wide".to_owned(), 5000)]) {
        let write = |name: &str, value: Value| {
            sandbox.write(&format!(".saga/stories/{story}/{name}.json"), value.to_string());
        };
        write("story", json!({"id": story, "title": story, "description": "", "epic": "all"}));
        for number in 0..tasks {
            let id = format!("t{number:04}");
            let after = if story == "wide" && number > 0 { json!(["t0000"]) } else { json!([]) };
            let task = json!({
                "id": id, "subject": "Do a part", "description": "", "status": "pending",
                "blockedBy": after, "colour": "red",
            });
            write(&id, task);
        }
        children.push(json!({"id": story, "blockedBy": []}));
    }
    let epic = json!({"id": "all", "title": "All", "description": "", "children": children});
    sandbox.write(".saga/epics/all.json", epic.to_string());
    sandbox.write(".saga/stories/wide/journal.md", "An entry.\n".repeat(10_000));
    sandbox
}

#[test]
fn replies_stay_small_on_a_plan_of_ten_thousand_tasks() {
    let sandbox = large_plan();
    let mut client = Client::connect(&sandbox, &[]);
    assert_eq!(client.tools(), Client::connect(&Sandbox::new(), &[]).tools());
    for (tool, arguments, more) in [
        ("prime", json!({}), None),
        ("list", json!({}), Some(481)),
        ("ready", json!({}), Some(4981)),
        ("show", json!({"ref": "all"}), Some(481)),
        ("show", json!({"ref": "wide"}), Some(4980)),
        ("search", json!({"query": "part"}), Some(9980)),
        ("claim", json!({"ref": "wide"}), None),
        ("done", json!({"ref": "wide/t0000"}), None),
    ] {
        let reply = client.call(tool, arguments);
        let bytes = reply.to_string().len();
        println!("{tool}: {bytes} bytes");
        assert!(bytes < 10_000, "{reply}");
        assert_eq!(reply["more"].as_u64(), more);
    }
    assert_eq!(client.call("ready", json!({"limit": 0}))["tasks"].as_array().unwrap().len(), 200);
    let ready = client.call("ready", json!({"ref": "s001", "offset": 8}));
    assert_eq!(each(&ready["tasks"], "/id"), json!(["t0008", "t0009"]));
    let last = client.call("list", json!({"offset": 499}));
    assert_eq!((each(&last["stories"], "/id"), last.get("more")), (json!(["s499", "wide"]), None));

    let first = client.request("resources/list", json!({}))["result"].take();
    assert_eq!(first["resources"].as_array().unwrap().len(), 100);
    let second = client.request("resources/list", json!({"cursor": first["nextCursor"]}));
    assert_ne!(second["result"]["resources"][0], first["resources"][0]);
}
