package monitoring

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// query is a panel's or an alert's expression.
type query struct {
	// source names the panel or the alert.
	source, expr string
	// shown are the labels that its legend or its summary prints.
	shown []string
	// isAlert says that it returns nothing while all is well.
	isAlert bool
}

var (
	printedLabel = regexp.MustCompile(`\{\{\s*(?:\$labels\.)?(\w+)\s*\}\}`)
	grouping     = regexp.MustCompile(`\b(?:by|without|on|ignoring|group_left|group_right)\s*\(([^)]*)\)`)
	matchedLabel = regexp.MustCompile(`(\w+)\s*(?:=|!=|=~|!~)\s*"`)
	// A name with its matchers. The other branches consume what only looks like one: a range, a string, a call.
	selector  = regexp.MustCompile(`\[[^\]]*\]|"[^"]*"|\w+\s*\(|\b([a-zA-Z_][\w:]*(?:\{[^}]*\})?)`)
	operators = []string{"and", "or", "unless", "bool", "offset"}
)

func firstGroups(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		if match[1] != "" {
			found = append(found, match[1])
		}
	}
	return found
}

// selectors finds them by their looks, which spares this module Prometheus' parser and its dependencies.
func (q query) selectors() []string {
	return slices.DeleteFunc(firstGroups(selector, grouping.ReplaceAllString(q.expr, " ")),
		func(name string) bool { return slices.Contains(operators, name) })
}

// labels returns all that it matches, groups by or prints.
func (q query) labels() []string {
	grouped := strings.Fields(strings.ReplaceAll(strings.Join(firstGroups(grouping, q.expr), " "), ",", " "))
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(q.shown, grouped, firstGroups(matchedLabel, q.expr)))))
}

// readQueries returns the queries of each row of the dashboard, together with the alerts of the operator that it is named after.
func readQueries(root string) (map[string][]query, error) {
	text, err := os.ReadFile(filepath.Join(root, "deploy", "monitoring", "dashboard.json"))
	if err != nil {
		return nil, err
	}
	var dashboard struct {
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr, LegendFormat string }
		}
	}
	if err := json.Unmarshal(text, &dashboard); err != nil {
		return nil, fmt.Errorf("dashboard.json: %w", err)
	}
	queries, row := map[string][]query{}, ""
	for _, panel := range dashboard.Panels {
		if panel.Type == "row" {
			row = panel.Title
			if queries[row], err = readAlerts(filepath.Join(root, "deploy", "charts", row, "files", "alerts.yaml")); err != nil {
				return nil, err
			}
		}
		for _, target := range panel.Targets {
			queries[row] = append(queries[row], query{
				source: "panel " + panel.Title, expr: strings.ReplaceAll(target.Expr, "$__rate_interval", "4m"),
				shown: firstGroups(printedLabel, target.LegendFormat),
			})
		}
	}
	return queries, nil
}

func readAlerts(path string) (alerts []query, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert, Expr string
				Annotations map[string]string
			}
		}
	}
	if err := yaml.Unmarshal(text, &file); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			printed := strings.Join(slices.Collect(maps.Values(rule.Annotations)), " ")
			alerts = append(alerts, query{source: rule.Alert, expr: rule.Expr, shown: firstGroups(printedLabel, printed), isAlert: true})
		}
	}
	return alerts, nil
}
