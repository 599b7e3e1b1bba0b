npx tsc -p subjects
