#!/bin/bash
cp "$(dirname "$0")"/*.mjs .
