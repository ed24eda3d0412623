"""Writes answers.tsv: what HTCondor's own library makes of each expression.

Run it with a Python that has HTCondor's modules, and CONDOR_CONFIG=/dev/null.
The first two rows are MY and TARGET.
"""

import itertools
from pathlib import Path

import classad2
import htcondor2  # noqa: F401  (it adds HTCondor's functions and scoping to the bare language)

MY = """[ RequestGPUs = 2; RequestMemory = 2048; Owner = "ada"; Half = 0.5; Big = Memory > 1000;
    RequireGPUs = Capability >= 8.0; Least = 20000; Roomy = GlobalMemoryMb >= Least; Shared = "job";
    Nested = [ a = 1; b = a + RequestGPUs; c = [ d = b ] ]; Sizes = { 1, 2.5, RequestGPUs } ]"""
TARGET = """[ Machine = "ep01.example"; Memory = 4096; Shared = "slot"; Echo = TARGET.Owner; Own = Shared;
    CondorVersion = "$CondorVersion: 25.14.1 2026-10-16 $"; AvailableGPUs = { GPUs_a, GPUs_b };
    GPUs_a = [ Capability = 8.0; GlobalMemoryMb = 40441; DeviceName = "NVIDIA A100" ];
    GPUs_b = [ Capability = 7.5; GlobalMemoryMb = 14931; DeviceName = "Tesla T4" ] ]"""

OPERANDS = ["true", "0", "7", "2.5", '"a"', "undefined", "error"]
BINARY = "&& || == < =?= + / % & ?:".split()
UNARY = (
    """! - ~ isUndefined isString isInteger int real string bool floor round toUpper size""".split()
)

WRITTEN = r"""
1 + 2 * 3 ## (1 + 2) * 3 ## 7 - 2 - 1 ## -7 / 2 ## -7 % 3 ## 2 * 2.5 ## 1e3 ## 1.5E-2 ## .5 + 1 ## +3
1 << 4 ## -16 >> 2 ## -1 >>> 60 ## 5 | 2 ## 5 ^ 1 ## 1 | 2 & 4 ## 1 + 1 << 2 ## 1 < 2 == true ## - -2
9223372036854775807 + 1 ## 3 >= 3.0 ## 3 <= 2 ## 3 > 2 ## 3 != 3 ## "B" > "a" ## "ABC" == "abc"
"ABC" =?= "abc" ## "a" =!= "A" ## 1 is 1.0 ## 1 isnt 2 ## Nothing is undefined ## TRUE && !False
true || false && false ## false ? 1 : 2 ## 3 ? "y" : "n" ## Nothing ? 1 : 2 ## "s" ? 1 : 2
false ? 1 : true ? 2 : 3 ## Nothing ?: 1 + 2 ## 5 ?: 1 + 2 ## "x" ?: "" != "Copy" ## 1 + Nothing ?: 2
Nothing ?: Nowhere ?: 3 ## Nothing ?: -1 ## "a\"b" ## "a\\b" ## size("a\nb") ## 'Owner' ## {1} == {1}
RequestGPUs ## requestgpus ## MY.Shared ## TARGET.Shared ## Shared ## Memory ## MY.Memory ## Big
TARGET.Owner ## TARGET.Echo ## TARGET.Own ## target.machine == "EP01.example" ## Nothing.x ## Half.x
Nested.b ## Nested.c.d ## Nested["a"] ## Nested.zz ## Nested.Owner ## [ x = 2; y = x * x ].y ## size(Nested)
Sizes ## Sizes[2] ## Sizes[3] ## Sizes[-1] ## Sizes["a"] ## Nothing[0] ## {} ## {{1,2},{3}}[0][1]
TARGET.Memory >= RequestMemory && (TARGET.HasDocker || TARGET.Machine == "ep01.example")
TARGET.JobClass ?: 0 ## (10000000 * Half) + (1000000 * (RemoteOwner =?= UNDEFINED)) - Memory
countMatches(MY.RequireGPUs, TARGET.AvailableGPUs) ## countMatches(RequireGPUs, AvailableGPUs) >= RequestGPUs
countMatches(MY.Roomy, TARGET.AvailableGPUs) ## countMatches(Capability > 7, TARGET.AvailableGPUs)
countMatches(MY.Nothing, TARGET.AvailableGPUs) ## countMatches(true, Nothing) ## countMatches(true, 3)
evalInEachContext(GlobalMemoryMb, TARGET.AvailableGPUs) ## evalInEachContext(1, Nothing)
max(evalInEachContext(GlobalMemoryMb, TARGET.AvailableGPUs)) ## TARGET.AvailableGPUs[1].DeviceName
countMatches(regexp("A100", DeviceName), TARGET.AvailableGPUs) ## size(TARGET.AvailableGPUs)
versionGE(split(TARGET.CondorVersion)[1], "25.12.0") ## versionLT("9.0", "10.0") ## versionEQ("1.2", "1.2")
versionGT("1.2", "1.10") ## versionLE("1.2", "1.2") ## versioncmp("1.2", "1.2") ## versionGE(Nothing, "1")
ifThenElse(true, 1, error) ## ifThenElse(0, 1, 2) ## ifThenElse(Nothing, 1, 2) ## ifThenElse("a", 1, 2)
ifThenElse(true, 1) ## isError(1/0) ## isBoolean(1) ## isReal(1.0) ## isList({}) ## isClassAd(Nested) ## size()
int(-2.7) ## int("12") ## real("1.5") ## ceiling(2.1) ## ceiling(-2.1) ## floor(-2.1) ## round(3.5) ## bool("TRUE")
pow(2, 10) ## pow(2, -1) ## pow(2.0, 3) ## pow(Nothing, 2) ## quantize(3, 8) ## quantize(17, 8) ## quantize(2.5, 2)
quantize(3, {2, 4, 8}) ## quantize(9, {2, 4}) ## quantize(Nothing, 2) ## quantize(0, 128) ## quantize(3, 0.5)
member(2, Sizes) ## member("A", {"a"}) ## identicalMember("A", {"a"}) ## member(3, {}) ## member(Nothing, {1})
member(1, Nothing) ## member(1, 1) ## member({1}, {1}) ## identicalMember(undefined, {undefined}) ## member(1, {"a", 1})
sum(Sizes) ## sum({1, 2}) ## sum({}) ## sum({1, undefined}) ## sum({"a"}) ## sum(Nothing) ## sum(1)
avg({1, 2}) ## avg({}) ## min(Sizes) ## max({1, 3, 2}) ## max({}) ## min({undefined, 4})
strcat("a", 1, true) ## strcat() ## strcat("a", Nothing) ## strcat("a", error) ## toLower("AbC")
join(",", {"a", "b"}) ## join("-", "a", 2) ## join({"a", "b"}) ## join(",", {"a", undefined, "b"}) ## join(",", {})
substr("abcdef", 2) ## substr("abcdef", -2) ## substr("abcdef", 1, 2) ## substr("abcdef", 1, -1) ## substr("abc", 9)
substr("abc", 1, 0) ## substr("abc", -9, 2) ## substr(Nothing, 1) ## substr("abc", "a") ## substr(1, 1)
strcmp("a", "b") < 0 ## strcmp("a", "A") > 0 ## stricmp("a", "A") ## strcmp(1, "1") ## strcmp(Nothing, "a")
split("a b  c") ## split("a, b,c") ## split("a.b", ".") ## split("") ## split(Nothing) ## split(1)
stringListSize("a, b,c") ## stringListSize("") ## stringListSize("a;b c", ";") ## stringListSize(1)
stringListMember("b", "a, b") ## stringListMember("B", "a,b") ## stringListIMember("B", "a,b")
stringListMember("b c", "a;b c", ";") ## stringListMember(1, "1")
regexp("^ep0[12]", TARGET.Machine) ## regexp("EP", Machine) ## regexp("EP", Machine, "i") ## regexp("(", "a")
regexp("a", Nothing) ## regexp("a", 1) ## regexp("ep\\d+\\.", Machine)
"""


def expressions():
    for left, operator, right in itertools.product(OPERANDS, BINARY, OPERANDS):
        yield f"{left} {operator} {right}"
    for function, operand in itertools.product(UNARY, OPERANDS):
        yield f"{function}({operand})"
    for line in WRITTEN.strip().splitlines():
        yield from line.split(" ## ")


def spelled(value):
    if isinstance(value, classad2.Value):
        return value.name.lower()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        text = f"{value:.15g}"
        return text + ".0" if text.lstrip("-").isdigit() else text
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return str(value)


def answer(expression):
    """Evaluates the expression as an attribute of MY, while MY is matched with TARGET."""
    my, target = classad2.ClassAd(MY), classad2.ClassAd(TARGET)
    my["Asked"] = classad2.ExprTree(expression)

    def ask(text):
        return classad2.ExprTree(text).simplify(my, target).eval()

    def describe(text):
        if ask(f"isList({text})") is not True:
            return spelled(ask(text))
        return "{" + ",".join(describe(f"{text}[{i}]") for i in range(ask(f"size({text})"))) + "}"

    return describe("Asked")


if __name__ == "__main__":
    rows = [" ".join(ad.split()) for ad in (MY, TARGET)]
    rows += [f"{text}\t{answer(text)}" for text in expressions()]
    Path(__file__).with_name("answers.tsv").write_text("\n".join(rows) + "\n")
