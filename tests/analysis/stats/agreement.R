# Rscript agreement.R: the values that test_agreement.py holds. Alpha comes from the coincidence matrix, as Krippendorff
# defines it, and its interval from leaving out each item in turn.
ratings <- rbind(c(1, 2, 3, 3, 2, 1, 4, 1, 2, NA, NA, NA), c(1, 2, 3, 3, 2, 2, 4, 1, 2, 5, NA, 3),
                 c(NA, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, NA), c(1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, NA))
ratings <- ratings[, colSums(!is.na(ratings)) > 1]
alpha <- function(x, metric) {
  o <- Reduce(`+`, lapply(seq_len(ncol(x)), function(u) {
    n <- tabulate(x[, u], 5)
    (outer(n, n) - diag(n)) / (sum(n) - 1)
  }))
  n <- rowSums(o)
  d <- outer(1:5, 1:5, Vectorize(function(a, b) switch(metric,
    nominal = a != b, interval = (a - b)^2, ordinal = (sum(n[a:b]) - (n[a] + n[b]) / 2)^2)))
  1 - (sum(n) - 1) * sum(o * d) / sum(outer(n, n) * d)
}
for (metric in c("nominal", "ordinal", "interval")) {
  m <- ncol(ratings)
  others <- sapply(1:m, function(u) alpha(ratings[, -u], metric))
  low <- alpha(ratings, metric) - qt(0.975, m - 1) * sqrt((m - 1) / m * sum((others - mean(others))^2))
  cat(metric, sprintf("%.10f", c(alpha(ratings, metric), low)), "\n")
}
