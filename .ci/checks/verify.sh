npm run verify
