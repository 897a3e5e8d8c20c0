#!/bin/sh
# Prints C source that holds files: embed.sh ARRAY_NAME FOLDER FILE...
set -eu
array=$1 folder=$2
shift 2
echo '#include "server/embedded.h"'
index=0
for file in "$@"; do
    printf '__asm__(".pushsection .rodata\\n%s: .incbin \\"%s\\"\\n.byte 0\\n.popsection");\n' "${array}_$index" "$file"
    printf 'extern const char %s[] __attribute__((visibility("hidden")));\n' "${array}_$index"
    index=$((index + 1))
done
echo "const struct embedded_file ${array}[] = {"
index=0
for file in "$@"; do
    printf '    {"%s", %s, %s, "\\"%s\\""},\n' "${file#"$folder"}" "${array}_$index" "$(wc -c <"$file")" \
        "$(sha256sum "$file" | cut -c1-24)"
    index=$((index + 1))
done
echo '    {0},'
echo '};'
