/** Credentials that can be told by their form: JWTs, the end of a Slack webhook's path, and keys of Stripe, GitHub, GitLab, Slack, AWS and Google. */
export const TOKEN_SHAPE =
  /\b(?:eyJ[\w-]{8,4000}\.[\w-]+\.[\w-]*|(?:[sr]k_(?:live|test)_|sk-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza)[\w-]{12,})|(?<=hooks\.slack\.com\/services\/\w{1,20}\/\w{1,20}\/)\w+/g;
