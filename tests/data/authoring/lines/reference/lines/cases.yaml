args: in.txt
cases:
  - name: blank lines count
    args: poem.txt
    files: [poem.txt]
  - name: empty file
    files: {in.txt: ""}
    output: 0
  - name: boundary
    files: {in.txt: no line end}
    output: 1
    criterion: bugs
  - name: missing file
    exit: nonzero
    criterion: bugs
