//! The crate's folders import one way.

use std::path::Path;

/// Each may import only those before it.
const LAYERS: [&str; 8] =
    ["error", "format", "partition", "manifest", "open", "scan", "write", "job"];

#[test]
fn no_folder_imports_a_later_one() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut imports = 0;
    for (index, layer) in LAYERS.iter().enumerate().skip(1) {
        for file in source.join(layer).read_dir().unwrap() {
            let path = file.unwrap().path();
            let text = std::fs::read_to_string(&path).unwrap();
            assert!(!text.contains("super::super"), "{}", path.display());
            for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
                for rest in line.split("crate::").skip(1) {
                    let module = rest.split([':', ';']).next().unwrap();
                    assert!(LAYERS[..=index].contains(&module), "{}: {line}", path.display());
                    imports += 1;
                }
            }
        }
    }
    assert!(imports > 50);
    assert_eq!(source.read_dir().unwrap().count(), LAYERS.len() + 1, "a module is in no layer");
}
