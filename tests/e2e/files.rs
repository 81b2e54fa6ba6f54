//! The files that `remgpu blas` reads and writes.

use crate::support::Shell;

#[test]
fn text_is_read_as_people_save_it() {
    let shell = Shell::new();
    let plain = "1.5 -2 3000";
    let utf16: Vec<u8> = "\u{feff}a\tb\r\n0\t1.5\r\n0\t-2\r\n0\t3000\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let cases: &[(&[u8], &str, &str)] = &[
        (b"1.5\n-2\n3e3", "", plain),
        (b"\xef\xbb\xbf1.5\r\n\r\n  -2 \r\n+3000.\r\n\r\n", "", plain),
        (b"1.5\r-2\r3.0D+03\r", "", plain),
        (b"1.5, -2, 3000\n", "", plain),
        (b"1.5 -2   3000\n", "", plain),
        (b"Results for 2024\n\nvalue\n1.5\n# a note\n-2\n3000\n", "", plain),
        (b"Run 7, second try\nt,v\n0,1.5\n1,-2\n2,3000\n", " --column v", plain),
        (b"t,v\ns,m\n0,1.5,\n1,-2,\n2,3000,\n,,\n", " --column V", plain),
        (b"0,1.5\n1,-2\n2,3000\n", " --column 2", plain),
        (b"# t v\n0 1.5\n1 -2\n2 3000\n", " --column v", plain),
        (b"city,size\n\"Paris, TX\",1.5\nNew York,-2\nBern,\"3,000\"\n", "", plain),
        (b"Ort;Gr\xf6\xdfe\nA;1,5\nB;-2\nC;3.000,00\n", " --column Größe", plain),
        (b"sep=;\na;b\n1,25;1,5\n0;-2\n0;3000\n", " --column b", plain),
        (b"Wert\n1,5\n-2,0\n3000,0\n", "", plain),
        (b"1,5\n-2\n3000\n", "", plain),
        (b"1,5\n-2,0\n3000,0\n", " --decimal comma", plain),
        (b"\"1,5\"\n\"-2\"\n\"3000\"\n", "", plain),
        (b"0,5 1,5\n0,5 -2,0\n0,5 3000\n", " --column 2", plain),
        (b"id,2024\n1,1.5\n2,-2\n3,3000\n", " --column 2024", plain),
        (b"a,b,c\n1,1.5,\n2,-2,x\n3,3000,\n", " --column b", plain),
        (b"a,b,c\n1,1.5,\n2,-2,\n3,3000,\n", " --column b", plain),
        (&utf16, " --column b", plain),
        ("1.5\n\u{2212}2\n3\u{a0}000\n".as_bytes(), "", plain),
        (b"1,2\n3,4\n", " --column 1", "1 3"),
        (b"NaN\ninf\n-Infinity\n", "", "nan inf -inf"),
        (b" (1.0e+00+2.0e-01j)\n (3-4j)\n", "", "1+0.2j 3-4j"),
    ];
    for (content, options, expected) in cases {
        let found = shell.file("x", content).ok(&format!("blas copy x{options}"));
        assert_eq!(found, *expected, "{}", String::from_utf8_lossy(content));
    }
    shell.file("t", "a,b\n1,3\n2,4\n").file("v", "1\n1\n");
    assert_eq!(shell.ok("blas dot t t --column a --column b"), "11");
    assert_eq!(shell.ok("blas dot t v --column b"), "7");
}

#[test]
fn doubtful_text_is_refused_with_its_cause() {
    let shell = Shell::new();
    let cases: &[(&[u8], &str, &str)] = &[
        (b"", "", "has no numbers"),
        (b"1,5\n2,5\n", "", "line 1: \"1,5\" is ambiguous"),
        (b"a;b\nx;1,234\ny;5,678\n", "", "may separate thousands"),
        (b"a;b\nx;1,5\ny;2.5\n", "", "line 3 has a decimal point, but line 2 has a decimal comma"),
        (b"a,b\n1,2\n", "", "2 columns (a, b); choose one with --column"),
        (b"a,b\n1,2\n", " --column c", "no column \"c\""),
        (b"a,a\n1,2\n", " --column a", "several columns"),
        (b"a,b\n1,2\n3,\n", " --column b", "line 3 has no value"),
        (b"a,b,c\n1,2,3\n\n4,5\n", " --column b", "line 4 has 2 of the table's 3 columns"),
        (b"1\n\n2x\n3\n", "", "line 3: \"2x\" is not a number"),
        (b"1.2.3\n2\n3\n", "", "line 1: \"1.2.3\" is not a number"),
        (b"v\nNA\n2\n3\n", "", "line 2: \"NA\" is not a number"),
        (b"1\n#DIV/0!\n3\n", "", "line 2"),
        (b"1\n2\ntotal\n", "", "line 3"),
        (b"id,2024\n1,5\n2,6\n", " --column 2", "give --skip 1 if it is a header"),
        (b"1\n1e999\n", "", "line 2"),
        (b"1\n1e99\n", " --dtype float32", "1e99 does not fit in float32"),
        (b"\x7fELF\0\0\0", "", "neither .npy nor text"),
        (b"PK\x03\x04", "", "zip archive"),
    ];
    for (content, options, cause) in cases {
        shell.file("x", content).fails(&format!("blas copy x{options}"), cause);
    }
}

#[test]
fn a_row_that_sums_up_the_table_is_not_counted() {
    let shell = Shell::new();
    let table = "item,id,kg\nflour,1,1.5\nsugar,2,2.25\nsalt,3,4\n";
    for (footer, line) in [
        ("Total,,7.75\n", "line 5 (\"Total\")"),
        ("\nGRAND TOTAL:,6,7.8\n# checked\n", "line 6 (\"GRAND TOTAL:\")"),
        ("Sum of all,6,7.75\n", "line 5"),
        ("Summe,6,7.75\n", "line 5"),
        ("Mean (kg),2,2.58\n", "line 5"),
        ("All,2,2.583333\n", "line 5"),
        ("Min,1,1.5\nAverage,2,2.6\nMax,3,4\n", "line 6"),
    ] {
        shell.file("x", format!("{table}{footer}"));
        shell.fails("blas asum x --column kg", line);
        assert_eq!(shell.ok("blas asum x --column kg --totals drop"), "7.75");
    }
    shell.file("x", format!("{table}Total,,7.75\n"));
    assert_eq!(shell.ok("blas asum x --column kg --totals keep"), "15.5");

    shell.file("x", "a,1\nb,2\nSubtotal,3\nc,4\nSubtotal,4\nTotal,7\n");
    shell.fails("blas asum x", "line 6 (\"Total\") sums up");
    let (sum, warning) = shell.ok_with_warnings("blas asum x --totals drop");
    assert!(sum == "7" && warning.contains("[3, 5, 6]"), "{sum}: {warning}");
    shell.file("x", "a 1\nb 2\nGrand Total 3\n").fails("blas asum x", "line 3 (\"Total\")");
    assert_eq!(shell.ok("blas asum x --totals drop"), "3");
    shell.file("x", ",a,b\nr,1,2\ns,3,4\nTotal,4,6\n").file("v", "1\n1\n");
    shell.fails("blas gemv x v", "line 4 (\"Total\") sums up");
    assert_eq!(shell.ok("blas gemv x v --totals drop"), "3 7");
}

#[test]
fn a_last_row_of_real_data_is_kept_whatever_its_label() {
    let shell = Shell::new();
    for (content, options, sum, warning) in [
        ("firm,sales\nShell,10\nEni,30\nTotal,20\n", "", "60", Some("line 4 (\"Total\")")),
        ("firm,sales\nShell,10\nEni,30\nTotal,20\n", " --totals keep", "60", None),
        ("1,Shell,10\n2,Eni,30\n3,Total,5\n", " --column 3", "45", Some("line 3")),
        ("a,1\nSubtotal,1\nb,4\n", "", "6", Some("line 2 (\"Subtotal\")")),
        ("name,age\nAda,30\nBo,20\nMax,30\n", "", "80", None),
        ("min,1\nmax,3\nmean,2\n", "", "6", None),
        ("a,1\nb,2\nSumatra,3\n", "", "6", None),
    ] {
        shell.file("x", content);
        let (printed, warned) = shell.ok_with_warnings(&format!("blas asum x{options}"));
        assert_eq!(printed, sum, "{content}");
        match warning {
            Some(warning) => assert!(warned.contains(warning), "{content}: {warned}"),
            None => assert_eq!(warned, "", "{content}"),
        }
    }
}

#[test]
fn a_first_row_with_a_gap_is_not_lost_in_silence() {
    let shell = Shell::new();
    shell.file("x", "item,count,kg\nflour,12,\nsalt,7,1.5\nrye,1,2\n");
    assert_eq!(shell.ok("blas copy x --column count"), "12 7 1");
    shell.fails("blas copy x --column kg", "line 2 has no value");
    shell.file("x", "item,count,kg\nflour,12\nsalt,7,1.5\nrye,1,2\n");
    shell.fails("blas copy x --column kg", "line 2 has 2 of the table's 3 columns");

    for (top, options, warning) in [
        ("item,kg\nflour,\n", "", Some("line 2 was taken for a title")),
        ("item,kg\nflour,n/a\n", "", Some("line 2 was taken for a title")),
        ("item,kg\nDry goods,\n", " --skip 2", None),
        ("Stock,\nitem,kg\n", "", None),
        ("item,mass\n-,kg\n", "", None),
    ] {
        shell.file("x", format!("{top}salt,1.5\nrye,2\n"));
        let (printed, warned) = shell.ok_with_warnings(&format!("blas copy x{options}"));
        assert_eq!(printed, "1.5 2", "{top}");
        assert!(warning.map_or(warned.is_empty(), |text| warned.contains(text)), "{top}: {warned}");
    }
}

pub fn npy_with_header(header: &str, data: &[u8]) -> Vec<u8> {
    let length = u16::try_from(header.len()).unwrap().to_le_bytes();
    [b"\x93NUMPY\x01\0", &length[..], header.as_bytes(), data].concat()
}

#[test]
fn npy_headers_are_read_as_other_programs_write_them() {
    let shell = Shell::new();
    let data = [1.0f64, -2.0, 4.0].map(f64::to_le_bytes).concat();
    for header in [
        "{'descr': '<f8', 'fortran_order': False, 'shape': (3L,), }  \n",
        "{u'descr': u'<f8', u'fortran_order': False, u'shape': (3L, 1L), }\n",
        "{\"shape\":(3 ,),\"fortran_order\":True,\"descr\":\"f8\"}",
        " {'descr': '<f8',\r\n\t'fortran_order': False,\r\n\t'shape': (1, 3)}\r\n",
    ] {
        assert_eq!(shell.file("x", npy_with_header(header, &data)).ok("blas copy x"), "1 -2 4");
    }
    for (header, cause) in [
        ("{'descr': '<f8', 'shape': (3,)}", "it has no 'fortran_order'"),
        ("{'descr': '<f8', 'fortran_order': False, 'shape': (0 3,)}", "header is damaged"),
        ("{'shape': (3,), \"descr\" : [('a', '<f4'), ('b', '<f4')]}", "it holds records"),
    ] {
        shell.file("x", npy_with_header(header, &data)).fails("blas copy x", cause);
    }
    shell.file("x", b"\x93NUMPY\x04\0\0\0\0\0").fails("blas copy x", "version 4.0");
}

#[test]
fn every_spelling_of_an_npy_type_is_read_or_gets_its_true_reason() {
    let shell = Shell::new();
    let cases: &[(&str, &[u8], &str)] = &[
        ("f8 =f8 |f8 d <d float64 double float", &1.5f64.to_le_bytes(), "1.5"),
        (">d", &1.5f64.to_be_bytes(), "1.5"),
        ("f4 f single", &1.5f32.to_le_bytes(), "1.5"),
        ("e float16", &[0, 0x3e], "1.5"),
        ("F c8 complex64", &[0, 0, 0, 0, 0, 0, 0, 0x40], "0+2j"),
        ("? |? b1 <b1 bool", &[255], "1"),
        ("b i1 int8", &[255], "-1"),
        ("B <u1 uint8", &[255], "255"),
        ("i int32", &(-7i32).to_le_bytes(), "-7"),
        ("l q int", &(1i64 << 60).to_le_bytes(), "1.152921504606847e18"),
    ];
    for (spellings, data, expected) in cases {
        for descr in spellings.split(' ') {
            shell.file("x", npy(descr, "False", "(1,)", data.iter().copied()));
            assert_eq!(shell.ok("blas copy x"), *expected, "{descr}");
        }
    }
    for (descr, cause) in [
        ("<f16", "long doubles (<f16)"),
        ("<f12", "long doubles"),
        ("g", ".astype(float)"),
        ("<c32", ".astype(complex)"),
        ("|O", "Python objects"),
        ("|S16", "which is text"),
        ("<M8[ns]", "dates"),
        ("<V2", "bfloat16"),
        ("f8,f8", "records"),
        ("<f7", "not one that NumPy has"),
    ] {
        shell.file("x", npy(descr, "False", "(1,)", [0; 16])).fails("blas copy x", cause);
    }
}

fn npy(descr: &str, order: &str, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let header = format!(
        "{:<117}\n",
        format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}")
    );
    npy_with_header(&header, &Vec::from_iter(data))
}

#[test]
fn npy_is_read_in_any_byte_order_and_layout() {
    let shell = Shell::new();
    let values = [1u8, 2, 3, 4, 5, 6];
    let doubles = || values.into_iter().flat_map(|v| f64::from(v).to_le_bytes());
    let big_floats = || values.into_iter().flat_map(|v| f32::from(v).to_be_bytes());
    for (file, options, expected) in [
        (npy("<f8", "False", "(6,)", doubles()), "", "1 2 3 4 5 6"),
        (npy(">f4", "False", "(2, 3)", big_floats()), " --column 2", "2 5"),
        (npy(">f4", "True", "(2, 3)", big_floats()), "", "1 3 5 2 4 6"),
        (npy("<f8", "True", "(3, 1, 2)", doubles()), "", "1 4 2 5 3 6"),
        (npy(">c8", "False", "(3,)", big_floats()), "", "1+2j 3+4j 5+6j"),
        (npy(">i2", "False", "(3,)", values), "", "258 772 1286"),
        (npy("<f4", "False", "(0,)", []), "", ""),
    ] {
        assert_eq!(shell.file("x.npy", file).ok(&format!("blas copy x.npy{options}")), expected);
    }
    for (file, cause) in [
        (npy("<f8", "False", "(7,)", doubles()), "cut short"),
        (npy("<f8", "False", "(99999999999, 99999999999)", doubles()), "x.npy"),
        (npy("<U1", "False", "(6,)", big_floats()), "its type is <U1"),
        (npy("<i8", "False", "(1,)", i64::MAX.to_le_bytes()), "cannot represent"),
        (b"\x93NUMPY\x01\x00\x76".into(), "header is damaged"),
    ] {
        shell.file("x.npy", file).fails("blas copy x.npy", cause);
    }
    shell
        .file("x.npy", npy("<f8", "False", "(6,)", doubles()))
        .file("y.npy", npy(">f4", "True", "(2, 3)", big_floats()));
    shell.fails("blas dot x.npy y.npy", "X is float64 and Y is float32");
    assert_eq!(shell.ok("blas dot x.npy y.npy --dtype float64"), "86");

    assert_eq!(shell.ok("blas scal y.npy --alpha 2 --out y.npy"), "");
    let written = npyz::NpyFile::new(std::fs::File::open(shell.path("y.npy")).unwrap()).unwrap();
    assert_eq!((written.shape(), written.order()), (&[2, 3][..], npyz::Order::C));
    assert_eq!(written.into_vec::<f32>().unwrap(), [2.0, 6.0, 10.0, 4.0, 8.0, 12.0]);
}
