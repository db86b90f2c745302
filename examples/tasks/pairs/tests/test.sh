#!/bin/bash
node /tests/verify.mjs
