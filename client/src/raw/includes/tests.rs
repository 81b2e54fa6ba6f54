use super::*;

/// A directory with these files in it.
fn directory(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let root = tempfile::Builder::new().prefix("my headers").tempdir().unwrap();
    for (name, content) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    root
}

/// Each header's name, and its text after any `#line`.
fn sent(gathered: &GatheredHeaders) -> Vec<(&str, &str)> {
    let body = |text| str::strip_prefix(text, "#line").map(|rest| rest.split_once('\n').unwrap().1);
    let headers = gathered.headers.iter();
    headers.map(|ProgramHeader { name, text }| (&name[..], body(text).unwrap_or(text))).collect()
}

#[test]
fn includes_are_followed_once_and_comments_are_not() {
    let root = directory(&[
        ("a.h", b"\xef\xbb\xbf#include \"in/b.h\" // caf\xe9\r\n"),
        ("in/b.h", b"#include \"../a.h\"\n"),
        ("unused.h", b""),
    ]);
    let source = "/* \n#include <unused.h> */ char* s = \"/*\";\n  # include \\\n <a.h>\n#include <absent.h>";
    let options = [format!("-w -I \"{}\" -D N=4", root.path().display())];
    let gathered = gather_headers(source, &options, &[]);
    assert_eq!(gathered.source, source.replace("<a.h>", "\"remgpu-header-1.h\""));
    assert_eq!(gathered.options, ["-w -DN=4"]);
    let expected = [
        ("remgpu-header-1.h", "#include \"remgpu-header-2.h\" // caf\u{fffd}\r\n"),
        ("remgpu-header-2.h", "#include \"remgpu-header-1.h\"\n"),
    ];
    assert_eq!(sent(&gathered), expected);
}

#[test]
fn macros_may_name_a_header() {
    let root = directory(&[("inc_a.h", b"#define LATER TEXT(ROOT/b.h)"), ("b.h", b"b")]);
    let source = format!(
        "#define ROOT {}\n#define JOIN(x, y) x ## y\n#include LATER\n#include TEXT(ROOT/JOIN(inc_, a).h)",
        root.path().display()
    );
    let options = ["-D QUOTE(x)=#x -D TEXT(x)=QUOTE(x)".into()];
    let gathered = gather_headers(&source, &options, &[]);
    let expected = "#include \"remgpu-header-2.h\"\n#include \"remgpu-header-1.h\"";
    assert!(gathered.source.ends_with(expected), "{}", gathered.source);
    assert_eq!(sent(&gathered)[1], ("remgpu-header-2.h", "b"));
}

#[test]
fn a_choice_of_headers_is_left_to_the_compiler() {
    let given =
        ["a.h", "in/b.h"].map(|name| ProgramHeader { name: name.into(), text: name.into() });
    let source = "#if X\n#define H \"a.h\"\n#else\n#define H <in/b.h>\n#endif\n#include H\n";
    let gathered = gather_headers(source, &[], &given);
    assert_eq!(gathered.source, source);
    let expected = [
        ("a.h", "#include \"remgpu-header-1.h\"\n"),
        ("in/b.h", "#include \"remgpu-header-2.h\"\n"),
        ("remgpu-header-1.h", "a.h"),
        ("remgpu-header-2.h", "in/b.h"),
    ];
    assert_eq!(sent(&gathered), expected);
}

#[test]
fn macros_that_grow_without_end_are_given_up() {
    let doubling: String = (0..60).map(|n| format!("#define M{n} M{0} M{0}\n", n + 1)).collect();
    let source =
        format!("{doubling}#define F(x) F(x x) é\n#include M0\n#include F(F(F(\"\n#include");
    assert_eq!(gather_headers(&source, &[], &[]).source, source);
}
