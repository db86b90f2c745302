# Runs a published script: call_with_flags.py SCRIPT NAME=VALUE...
# Each script takes its own choice of flags, so its parser is given those that it declares.

import argparse
import os
import runpy
import sys

script, *pairs = sys.argv[1:]
offered = [("--" + name, value) for name, value in (pair.split("=", 1) for pair in pairs)]
parse = argparse.ArgumentParser.parse_known_args


def parse_declared(parser, args=None, namespace=None):
    if args is None:
        sys.argv[1:] = [word for pair in offered if pair[0] in parser._option_string_actions for word in pair]
    return parse(parser, args, namespace)


argparse.ArgumentParser.parse_known_args = parse_declared
sys.argv = [script]
sys.path[0] = os.path.dirname(script)
runpy.run_path(script, run_name="__main__")
