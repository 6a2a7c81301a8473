# The helpers of generated R that integrate, sum a series and solve for a quantile. They follow
# quadrature_runtime.py, which says more, but take one row of the numbers at a time.

# The integral of factor * exp(exponent) over the real line, with a bound on its
# error. The landmarks are where the integrand may jump, bend or peak. With logged,
# its variable is the log or the logit of the model's own. Past highest it is not
# trusted, nor then below -700, where the model's own underflows.
.integral <- function(integrand, landmarks, numbers = list(), fixed = list(),
                      tolerance = 1e-8, logged = FALSE, highest = Inf,
                      poles = FALSE, scaled = FALSE, every = FALSE) {
  .by_rows(integrand, landmarks, numbers, fixed, scaled, every, function(parts_at, marks) {
    summit <- .summit(parts_at, marks)
    if (poles && .has_pole(parts_at, marks, summit[2])) return(rep(NaN, 4))
    parts_along <- function(t, bounded = FALSE) {
      u <- summit[1] + summit[2] * sinh(t)
      found <- parts_at(u, bounded)
      found[, 2] <- found[, 2] + log(summit[2] * cosh(t))
      cbind(found, u)
    }
    first <- .first_panels(parts_along, asinh((marks - summit[1]) / summit[2]), tolerance)
    .refined(parts_along, first$cuts, first$beyond, tolerance, logged, highest)
  })
}

# If scaled, the value, its error and its size are in units of exp(log_scale). Of a long
# list of landmarks 500 are spread evenly, unless every one may be a peak of its own.
.by_rows <- function(f, landmarks, numbers, fixed, scaled, every, work_on) {
  like <- Reduce(`+`, numbers, 0)
  found <- suppressWarnings(vapply(seq_along(like), function(row) {
    given <- c(lapply(numbers, function(x) rep_len(x, length(like))[row]), fixed)
    parts_at <- function(u, bounded = FALSE) {
      parts <- do.call(f, c(list(u), given, bounded))
      if (is.null(parts)) return(do.call(rbind, lapply(u, parts_at, bounded)))
      do.call(cbind, lapply(parts, rep_len, length(u)))
    }
    marks <- if (!is.null(landmarks)) lapply(do.call(landmarks, given), function(part) {
      count <- if (every) length(part) else min(length(part), 500)
      if (count > 20000) stop("an integrand may peak at more than 20,000 places", call. = FALSE)
      sort(part)[round(seq(1, length(part), length.out = count))]
    })
    marks <- as.numeric(unlist(marks))
    work_on(parts_at, unique(sort(marks[is.finite(marks)])))
  }, numeric(4)))
  unit <- if (scaled) 1 else ifelse(exp(found[4, ]) < Inf, exp(found[4, ]), NaN)
  parts <- list(
    value = found[1, ] * unit, error = (found[2, ] * unit + 1e-307) * 2^53,
    size = found[3, ] * unit, log_scale = found[4, ] * scaled
  )
  lapply(parts, `dim<-`, dim(like))
}

# The log of the integrand's size. An overflow counts, whatever its factor.
.log_size <- function(parts) {
  ifelse(is.infinite(parts[, 2]), parts[, 2], parts[, 2] + log(abs(parts[, 1])))
}

# A peak and its width, by Newton's method. They save work, and need not be right.
.summit <- function(parts_at, marks) {
  starts <- if (length(marks)) marks else 0
  centre <- before <- starts[c(which.max(.log_size(parts_at(starts))), 1)[1]]
  width <- 0.25
  highest <- -Inf
  for (round in 1:12) {
    around <- .log_size(parts_at(centre + width * -1:1))
    if (!isTRUE(around[2] >= highest)) {
      centre <- (centre + before) / 2
      next
    }
    before <- centre
    highest <- around[2]
    bend <- 2 * around[2] - around[1] - around[3]
    if (!is.finite(bend) || bend <= 0) break
    step <- width * (around[3] - around[1]) / (2 * bend)
    centre <- centre + step
    width <- width / sqrt(max(bend, 1e-4))
    if (abs(step) < width && bend > 0.01 && bend < 100) return(c(centre, width))
  }
  c(before, width)
}

# Whether it rises without bound at a landmark, however slight it is nearby.
# Towards a pole of order 1, it rises by log(1000).
.has_pole <- function(parts_at, marks, width) {
  gaps <- outer(pmax(abs(marks), width), c(1, -1))
  length(marks) > 0 && any(na.rm = TRUE, 5 <
    .log_size(parts_at(c(marks + 1e-12 * gaps))) - .log_size(parts_at(c(marks + 1e-9 * gaps))))
}

# The probes just past all that are above the least, are peaks or are wanted.
.reach <- function(heights, least, wanted = FALSE) {
  known <- ifelse(is.na(heights), -Inf, heights)
  is_peak <- known > c(-Inf, known[-length(known)]) & known >= c(known[-1], -Inf)
  kept <- which(known > least | is_peak | wanted)
  if (length(kept)) range(kept) + c(-1, 1) else c(1, length(known))
}

# The ends of panels that cover the mass, and the log of what is beyond them.
.first_panels <- function(parts_along, marks, tolerance) {
  ladder <- c(1.5, 2.75, 3.5, 4.5, 6, 9, 14, 25, 50, 100, 300)
  marks <- marks[abs(marks) <= 300]
  cuts <- c(-ladder, ladder, marks)
  # All of the mass may lie between two jumps.
  t <- unique(sort(c(cuts, (marks[-1] + marks[-length(marks)]) / 2, 0)))
  parts <- parts_along(t)
  heights <- .log_size(parts)
  top <- max(heights - log(cosh(t)), -Inf, na.rm = TRUE)
  ends <- .reach(heights, top - 7 + log(tolerance), t %in% marks & length(marks) <= 16)
  beyond <- max(c(NaN, heights)[ends + 1]) + log(20)
  # A factor that is 0 everywhere may have underflowed.
  if (top == -Inf) beyond <- max(parts[, 2], -Inf, na.rm = TRUE) - 690
  ends <- t[pmin(pmax(ends, 1), length(t))]
  inside <- cuts[cuts > ends[1] & cuts < ends[2]]
  list(cuts = unique(sort(c(ends, inside))), beyond = beyond)
}

# Halves the worst panels until the error is within the tolerance, or is rounding.
.refined <- function(parts_along, cuts, beyond, tolerance, ...) {
  low <- cuts[-length(cuts)]
  high <- cuts[-1]
  panels <- NULL
  for (round in 1:80) {
    sums <- mapply(function(a, b) .panel_sums(parts_along, a, b, ...), low, high)
    panels <- rbind(panels, cbind(low, high, t(sums)))
    log_scale <- max(panels[, 3], beyond, -1e300)
    weight <- exp(panels[, 3] - log_scale)
    parts <- panels[, 4:8, drop = FALSE] * weight
    if (anyNA(weight)) return(rep(NaN, 4))
    parts[weight == 0, ] <- 0
    total <- colSums(parts)
    goal <- max(tolerance * abs(total[1]), 1e-15 * total[2])
    split <- which(parts[, 3] > pmax(goal / nrow(parts), parts[, 4], na.rm = TRUE))
    is_open <- isTRUE(total[3] > goal) && nrow(parts) < 2 * length(cuts) + 300
    # Far out in an outer integral, a log is so vast that its rounding is all there is.
    has_digits <- abs(log_scale) < 1e9 || round <= 5
    if (!is_open || !has_digits || !length(split)) break
    middle <- (panels[split, 1] + panels[split, 2]) / 2
    low <- c(panels[split, 1], middle)
    high <- c(middle, panels[split, 2])
    panels <- panels[-split, , drop = FALSE]
  }
  error <- total[3] + total[5] + exp(beyond - log_scale)
  is_found <- !has_digits || isTRUE(total[2] == 0 | error <= sum(1e-4 * total[2], total[4], na.rm = TRUE))
  c(if (is_found) total[1] else NaN, error + total[4], total[2], log_scale * (log_scale > -1e300))
}

# The Clenshaw-Curtis rule, whose nodes reach the ends, so that no jump is missed.
# It gives a log scale, and in its units the integral, that of the size, the error
# of the rule, that of rounding, and what is in doubt far out, where a drop to 0
# may be an overflow.
.panel_sums <- function(parts_along, low, high, logged, highest) {
  halved <- c(0.5, rep(1, 23), 0.5)
  series <- cos(outer(pi * 0:24 / 24, 0:24)) * outer(halved, halved) / 12
  weights <- drop(series[, seq(1, 25, 2)] %*% (2 / (1 - seq(0, 24, 2)^2)))
  # At an end that is a jump, the value must be the one on this side.
  nodes <- c(1 - 1e-13, cos(pi * 1:23 / 24), -1 + 1e-13)
  half <- (high - low) / 2
  t <- low + half + half * nodes
  parts <- parts_along(t)
  u <- parts[, 3]
  heights <- .log_size(parts)
  if (anyNA(heights)) return(rep(NaN, 6))
  top <- which.max(heights)
  level <- heights[top]
  if (level == -Inf) return(c(-Inf, rep(0, 5)))
  values <- ifelse(heights == -Inf, 0, sign(parts[, 1]) * exp(heights - level))
  # Steep sides that would meet above the nodes may hide a peak between two of them.
  slopes <- diff(heights) / diff(nodes)
  slopes[!is.finite(slopes)] <- 0
  right <- heights[2:24] + slopes[-24] * diff(nodes)[-1]
  left <- heights[2:24] - slopes[-1] * diff(nodes)[-24]
  hidden <- max(pmin(right[-23], left[-1]), left[1], right[23])
  if (hidden > level + 2) return(c(hidden + log(half), 0, 0, 2, 0, 0))
  # Rounding is bounded at the highest node, and includes that of the node's place.
  at_top <- parts_along(t[top], TRUE)
  size <- sum(abs(values) * weights)
  blur <- 2 * max(abs(u[top]), logged) / max(abs(u[1] - u[25]), 1e-300)
  noise <- (at_top[3] / abs(at_top[1]) + 30) * size + blur * sum(abs(diff(values)))
  untrusted <- u > highest | u < -700 & highest < Inf
  drops <- logged && any((abs(u) > 100 | untrusted) & values == 0)
  c(
    level + log(half), sum(values * weights), size, 2 * sum(abs(values %*% series[, 23:25])),
    noise * 2^-53, drops / half + sum(abs(values) * weights * untrusted)
  )
}

# The sum of factor * exp(exponent) from 0 on, or NaN if it needs ten million terms.
.series <- function(term, landmarks, numbers = list(), fixed = list(), scaled = FALSE,
                    every = FALSE) {
  .by_rows(term, landmarks, numbers, fixed, scaled, every, function(parts_at, marks) {
    near <- floor(pmin(pmax(marks, 0), 2^24))
    k <- unique(sort(c(0:31, floor(2^seq(5, 24.5, 0.5)), near, near + 1)))
    # Where the terms fall, those from k on add up to a few times k of the first.
    heights <- .log_size(parts_at(k))
    last <- .reach(heights + log1p(k), max(heights, na.rm = TRUE) - 30)[2]
    if (isTRUE(all(heights == -Inf))) return(rep(0, 4))
    if (is.na(heights[last]) || k[last] > 1e7) return(rep(NaN, 4))
    parts <- parts_at(0:k[last], TRUE)
    scale <- max(.log_size(parts), -1e300)
    weight <- exp(parts[, 2] - scale)
    terms <- ifelse(weight == 0, 0, parts[, 1] * weight)
    bound <- sum(ifelse(weight == 0, 0, parts[, 3] * weight)) + 30 * sum(abs(terms))
    error <- bound * 2^-53 + 10 * (k[last] + 1) * exp(heights[last] - scale)
    c(sum(terms), error, sum(abs(terms)), scale)
  })
}

# The least point at which the first result of cdf reaches the second. It is held
# to the probabilities on both sides of it, with their errors.
.crossing <- function(cdf, numbers = list(), fixed = list(), whole = FALSE) {
  .by_rows(cdf, NULL, numbers, fixed, TRUE, FALSE, function(parts_at, marks) {
    solved_for <- function(level) {
      # A step that reaches the level on paper may fall short by its rounding.
      excess <- if (whole) {
        function(t) sign(parts_at(floor(t))[1] - level * (1 - 1e-12))
      } else {
        function(t) parts_at(t)[1] - level
      }
      near <- if (whole) 0.01 else 1e-30
      tryCatch(uniroot(excess, c(-1, 1), extendInt = "upX", tol = near)$root, error = function(e) NaN)
    }
    is_passed <- function(low, high) {
      parts <- parts_at(c(low, high), TRUE)
      doubt <- parts[, 3] * 2^-53
      is_tie <- whole & doubt < 1e-9 * min(level, 1 - level)
      isTRUE(all(is_tie | (parts[, 1] - level) * c(-1, 1) > doubt))
    }
    level <- parts_at(0)[2]
    root <- solved_for(level)
    if (is.na(root)) return(rep(NaN, 4))
    if (whole) return(c(round(root), if (is_passed(round(root) - 1, round(root))) 0 else NaN, 0, 0))
    for (room in c(1e-10, 5e-7) * abs(root)) {
      if (is_passed(root - room, root + room)) return(c(root, room, 0, 0))
    }
    # Near 0, one that may have either sign is placed to 1e-9 of the quartiles' gap.
    quartiles <- c(solved_for(0.25), solved_for(0.75))
    size <- 2e4 * diff(quartiles) * (prod(quartiles) < 0)
    for (room in c(1e-9, 1e-7, 1e-5, 1e-3) * abs(diff(quartiles))) {
      if (!is.na(room) && is_passed(root - room, root + room)) return(c(root, room, size, 0))
    }
    rep(NaN, 4)
  })
}

# The log density of a beta variable's logit, from the nearer end.
.log_logit_beta <- function(u, a, b) {
  x <- plogis(-abs(u))
  near <- .when(u < 0, a, b)
  found <- dbeta(x, near, .when(u < 0, b, a), log = TRUE) + log(x * (1 - x))
  .when(abs(u) > 600, -near * abs(u) - lbeta(a, b), found)
}

# The log density of the log of a gamma variable whose rate is 1.
.log_log_gamma <- function(u, shape) {
  far <- shape * u - exp(u) - lgamma(shape)
  .when(abs(u) > 600, far, dgamma(exp(u), shape, log = TRUE) + u)
}

# Where the point is too near an end for floats, one term of a series is exact.
.beta_cdf_of_logit <- function(a, b, u) {
  shape <- .when(u < 0, a, b)
  far <- -shape * abs(u) - log(shape) - lbeta(a, b)
  below <- .when(u < -600, exp(far), pbeta(plogis(u), a, b))
  above <- .when(u > 600, -expm1(far), pbeta(plogis(-u), b, a, lower.tail = FALSE))
  .when(u < 0, below, above)
}

.gamma_cdf_of_log <- function(shape, u) {
  .when(u < -600, exp(shape * u - lgamma(shape + 1)), pgamma(exp(u), shape))
}

.gamma_tail_of_log <- function(shape, u) {
  near_zero <- -expm1(shape * u - lgamma(shape + 1))
  .when(u < -600, near_zero, pgamma(exp(u), shape, lower.tail = FALSE))
}
